#pragma once

#include <string>
#include <string_view>

#include "support/status.h"

namespace scrutineer {

// Bytes that are not UTF-8 become U+FFFD.
std::string ValidUtf8(std::string_view text);

inline constexpr size_t kMaxLabelBytes = 255;

// InvalidArgument, naming the field, unless the text is one short line of UTF-8.
absl::Status CheckLabel(std::string_view field, const std::string& text);

}  // namespace scrutineer
