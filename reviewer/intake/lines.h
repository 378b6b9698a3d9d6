#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace scrutineer::intake {

inline std::string_view WithoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

// Splits where Python does: at LF, CRLF and a lone CR. Each line keeps its ending.
inline std::vector<std::string_view> SplitLines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    size_t length = std::min(text.find_first_of("\r\n"), text.size());
    length += text.substr(length).starts_with("\r\n") ? 2 : 1;
    lines.push_back(text.substr(0, length));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

// Without blanks or a line ending at its right.
inline std::string_view TrimmedRight(std::string_view line) {
  return line.substr(0, line.find_last_not_of(" \t\r\n") + 1);
}

}  // namespace scrutineer::intake
