#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "static/python/tree.h"

namespace scrutineer::analysis {

struct Peer;

struct ParseFault {
  enum Kind { kSyntax, kOverLimit, kNoInterpreter, kInterrupted };

  Kind kind = kSyntax;
  std::string cause;
  int line = 0;
  int column = 0;
};

// Parses with CPython's own `ast`, in a helper process that it keeps. Not thread-safe.
class Parser {
 public:
  // Says where each byte of the decoded source was written.
  using Locate = std::function<Text(std::string_view source)>;

  Parser();
  ~Parser();

  std::variant<std::unique_ptr<Tree>, ParseFault> Parse(std::string_view bytes,
                                                        const Locate& locate);

 private:
  std::variant<std::string, ParseFault> Ask(std::string_view bytes);

  std::unique_ptr<Peer> helper_;
};

}  // namespace scrutineer::analysis
