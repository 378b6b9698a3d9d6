#include "dynamic/build/compilers/editor.h"

#include <algorithm>

namespace scrutineer::compilers {

void Editor::Erase(Tokens tokens) {
  for (const Token token : tokens) Replace(token, "");
}

std::string Editor::Result() const {
  std::string result;
  const char* copied = text_.data();
  for (const auto& [start, edit] : edits_) {
    const auto& [token, replacement] = edit;
    result.append(copied, start).append(replacement);
    result.append(std::ranges::count(token, '\n'), '\n');
    copied = token.end();
  }
  return result.append(copied, text_.end());
}

}  // namespace scrutineer::compilers
