#pragma once

#include <unicode/utf8.h>  // Macros only: ICU's libraries would double the bundle.

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

namespace scrutineer::render {

struct Character {
  // Negative for bytes that are not UTF-8.
  int32_t code = 0;
  std::string_view bytes;
};

// Removes the first character of a text that is not empty.
inline Character TakeCharacter(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const auto available = static_cast<int32_t>(std::min<size_t>(text.size(), U8_MAX_LENGTH));
  int32_t length = 0;
  int32_t code = 0;
  U8_NEXT(bytes, length, available, code);  // NOLINT(bugprone-inc-dec-in-conditions)
  const Character character{code, text.substr(0, length)};
  text.remove_prefix(length);
  return character;
}

inline bool IsIn(int32_t code, std::initializer_list<std::pair<int32_t, int32_t>> ranges) {
  return std::ranges::any_of(
      ranges, [&](const auto& range) { return range.first <= code && code <= range.second; });
}

}  // namespace scrutineer::render
