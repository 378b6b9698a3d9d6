#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace scrutineer::web {

// One piece of HTML for each line of a file, as Python counts them. The text is escaped, and
// characters that would hide or reorder it are shown as escapes. In Python, a long string that
// holds C++ is coloured as C++.
std::vector<std::string> HighlightLines(std::string_view source, bool python);

}  // namespace scrutineer::web
