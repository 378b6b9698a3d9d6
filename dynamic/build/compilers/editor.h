#pragma once

#include <map>
#include <string>

#include "dynamic/build/compilers/tokens.h"

namespace scrutineer::compilers {

// Changes tokens of a source, and keeps every line where it was.
class Editor {
 public:
  explicit Editor(std::string_view text) : text_(text) {}

  void Replace(Token token, std::string text) { edits_[token.data()] = {token, std::move(text)}; }
  void Erase(Tokens tokens);
  std::string Result() const;

 private:
  std::string_view text_;
  std::map<const char*, std::pair<Token, std::string>> edits_;
};

}  // namespace scrutineer::compilers
