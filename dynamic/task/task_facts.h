#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dynamic/device/comparison.h"
#include "dynamic/runner/protocol.h"
#include "scrutineer/v1/task.pb.h"

namespace scrutineer::dynamic {

using protocol::Domain;
using protocol::InitialTensor;
using protocol::InputFacts;
using protocol::Layout;

uint64_t Elements(const Layout& layout);
bool IsContiguous(const Layout& layout);
// Whether the strides reach each of its elements' places exactly once.
bool IsDense(const Layout& layout);

// Nothing for a type that cannot be compared.
std::optional<ElementType> ElementTypeOf(const std::string& dtype);

bool IsFloat(const Layout& layout);

// Whether we only guess that it may take other values than the task gives it.
inline bool IsGuessed(const InputFacts& input) {
  return input.constant && input.domain == Domain::kInferred;
}

// The part of its name that tensors with the same contents share.
std::string ContentsOf(const InitialTensor& tensor);

// What is known about one case of a task.
struct TaskFacts : protocol::Surveyed {
  // With its defaults.
  v1::TaskProfile profile;
  // Whether the task's own function decides what is right.
  bool has_own_check = false;
  // How the reference is run more precisely. Empty if it cannot be.
  std::string exact_method;
  // By output, whether another draw changes it.
  std::vector<bool> varies;
  // Of a call replayed as a CUDA graph. Absent where that is impossible, or gains little.
  std::optional<double> replay_ms;

  // What one expected output costs.
  double ExpectationMs() const { return replay_ms.value_or(call_ms); }
  // The smallest change of an output of that size that is more than rounding or approximation.
  double Resolution(double magnitude) const;
  const InitialTensor& Weight(const std::string& name) const;
};

}  // namespace scrutineer::dynamic
