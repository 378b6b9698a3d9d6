#pragma once

#include <string>
#include <string_view>

namespace scrutineer {

// Bytes that are not UTF-8 become U+FFFD.
std::string ValidUtf8(std::string_view text);

}  // namespace scrutineer
