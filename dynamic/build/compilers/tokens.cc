#include "dynamic/build/compilers/tokens.h"

#include <algorithm>
#include <cctype>

#include "dynamic/build/compilers/declined.h"

namespace scrutineer::compilers {
namespace {

constexpr std::string_view kOpening = "([{<";
constexpr std::string_view kClosing = ")]}>";

bool IsWordByte(unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_' || byte > 127; }

size_t Through(std::string_view text, std::string_view end, size_t from) {
  const size_t found = text.find(end, from);
  return found == std::string_view::npos ? text.size() : found + end.size();
}

size_t SpliceLength(std::string_view text) {
  if (text.starts_with("\\\n")) return 2;
  return text.starts_with("\\\r\n") ? 3 : 0;
}

// Up to `stop` or the end of the line, neither of which counts after a backslash.
size_t EscapedLength(std::string_view text, char stop) {
  size_t length = 1;
  while (length < text.size() && text[length] != stop && text[length] != '\n') {
    const bool escape = text[length] == '\\';
    length += escape ? std::max<size_t>(2, SpliceLength(text.substr(length))) : 1;
  }
  return std::min(length, text.size());
}

size_t BlankLength(std::string_view text) {
  if (text.starts_with("//")) return EscapedLength(text, '\n');
  if (text.starts_with("/*")) return Through(text, "*/", 2);
  return std::isspace(static_cast<unsigned char>(text[0])) != 0 ? 1 : SpliceLength(text);
}

size_t WordLength(std::string_view text) {
  const bool number = !IsIdentifier(text);
  size_t length = 0;
  while (length < text.size() &&
         (IsWordByte(text[length]) || (number && (text[length] == '.' || text[length] == '\'')))) {
    ++length;
  }
  const std::string_view word = text.substr(0, length);
  const bool raw = word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R";
  if (!raw || !text.substr(length).starts_with('"')) return length;
  const size_t body = Through(text, "(", length);
  return Through(text, ")" + std::string(text.substr(length + 1, body - length - 2)) + '"', body);
}

size_t TokenLength(std::string_view text) {
  if (IsWordByte(text[0])) return WordLength(text);
  if (text[0] == '"' || text[0] == '\'') {
    const size_t length = EscapedLength(text, text[0]);
    return length + (text.substr(length).starts_with(text[0]) ? 1 : 0);
  }
  return text.starts_with("::") || text.starts_with("->") || text.starts_with("##") ? 2 : 1;
}

}  // namespace

Lexed Lex(std::string_view text) {
  Lexed lexed{.text = text};
  bool in_directive = false;
  while (!text.empty()) {
    if (text[0] == '\n') in_directive = false;
    if (const size_t blank = BlankLength(text); blank > 0) {
      text.remove_prefix(blank);
      continue;
    }
    const Token token = text.substr(0, TokenLength(text));
    text.remove_prefix(token.size());
    if (token == "#" && !in_directive) {
      in_directive = true;
      lexed.directives.emplace_back();
    } else {
      (in_directive ? lexed.directives.back() : lexed.code).push_back(token);
    }
  }
  return lexed;
}

bool IsIdentifier(Token token) {
  return IsWordByte(token[0]) && std::isdigit(static_cast<unsigned char>(token[0])) == 0;
}

bool Contains(Tokens tokens, Token wanted) {
  return std::ranges::find(tokens, wanted) != tokens.end();
}

bool StartsWithAny(Token token, Tokens starts) {
  return std::ranges::any_of(starts, [&](Token start) { return token.starts_with(start); });
}

size_t Partner(Tokens tokens, size_t index) {
  const bool forward = kOpening.find(tokens[index]) != std::string_view::npos;
  const std::string_view opening = forward ? kOpening : kClosing;
  const std::string_view closing = forward ? kClosing : kOpening;
  const bool angles = tokens[index][0] == opening.back();
  // Inside other brackets, `<` and `>` may be comparisons.
  int depth = 0;
  int angle_depth = 0;
  for (; index < tokens.size(); forward ? ++index : --index) {
    const char mark = tokens[index].size() == 1 ? tokens[index][0] : ' ';
    if (mark == opening.back() || mark == closing.back()) {
      if (angles && depth == 0) angle_depth += mark == opening.back() ? 1 : -1;
    } else if (opening.find(mark) != std::string_view::npos) {
      ++depth;
    } else if (closing.find(mark) != std::string_view::npos) {
      --depth;
    }
    if (depth == 0 && angle_depth == 0) return index;
  }
  throw Declined("its brackets do not pair up before preprocessing");
}

std::string IncludedHeader(Tokens directive) {
  if (directive.size() < 2 || directive[0] != "include") return "";
  const std::string_view quoted(directive[1].begin(), directive.back().end());
  if (quoted.size() < 3 || (quoted[0] != '<' && quoted[0] != '"')) {
    throw Declined("it includes a header by a macro");
  }
  return std::string(quoted.substr(1, quoted.size() - 2));
}

}  // namespace scrutineer::compilers
