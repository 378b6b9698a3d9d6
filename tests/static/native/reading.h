#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>

#include "static/native/extension.h"

namespace scrutineer::native {

using Words = std::set<std::string>;

// Kernels that most cases need: `twice` computes y from x, and `LAUNCH` runs one on two tensors.
extern const char kCommon[];

// What load_inline would build from this source, exporting `run`.
Extension Inline(const std::string& source, Language language = Language::kCuda);
Summary Read(const Extension& extension);
// The same, below kCommon. The source must parse.
Summary ReadWithCommon(const std::string& source);
Function Named(const Summary& summary, const std::string& name = "run");
// The function `run` of a source that is followed without a gap.
Function Followed(const std::string& source);

// The parameters whose contents reach the value, and "state", "unwritten" or "unknown".
Words Sources(const Function& function, const Value& value);
inline Words Sources(const Function& function) {
  return Sources(function, function.result.value());
}
// Such as "kernel twice" or "library at::relu".
Words Producers(const Value& value);

}  // namespace scrutineer::native
