#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace scrutineer::compilers {

// Each is a view of the source. Punctuation is one character, except `::`, `->` and `##`.
using Token = std::string_view;
using Tokens = std::span<const Token>;

// C++ before preprocessing, without comments. The text must outlive it.
struct Lexed {
  std::string_view text;
  std::vector<Token> code;
  // Each starts after its `#`.
  std::vector<std::vector<Token>> directives;
};

Lexed Lex(std::string_view text);

bool IsIdentifier(Token token);
bool Contains(Tokens tokens, Token wanted);
bool StartsWithAny(Token token, Tokens starts);

// The index of the bracket that pairs with the one at `index`, in either direction. Throws
// Declined.
size_t Partner(Tokens tokens, size_t index);

// The header that a directive includes, without its brackets or quotes. Empty for other directives.
std::string IncludedHeader(Tokens directive);

}  // namespace scrutineer::compilers
