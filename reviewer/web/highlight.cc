#include "reviewer/web/highlight.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "reviewer/intake/lines.h"
#include "reviewer/render/words.h"
#include "reviewer/web/templates.h"

namespace scrutineer::web {
namespace {

constexpr std::string_view kPythonKeywords =
    " False None True and as assert async await break class continue def del elif else except "
    "finally for from global if import in is lambda nonlocal not or pass raise return try while "
    "with yield ";
constexpr std::string_view kNativeKeywords =
    " __device__ __global__ __host__ __restrict__ __shared__ asm auto bool break case char class "
    "const constexpr continue define do double else extern false float for if include inline int "
    "int64_t long namespace pragma return size_t sizeof static struct switch template true "
    "typename unsigned using void volatile while ";

bool InWord(unsigned char c) { return absl::ascii_isalnum(c) || c == '_' || c >= 0x80; }

size_t Through(std::string_view text, std::string_view end, size_t from) {
  return std::min(text.find(end, from), text.size() - end.size()) + end.size();
}

// Of a string that starts `text` with `quote`. One with a single quote also ends with its line.
size_t StringLength(std::string_view text, std::string_view quote) {
  for (size_t at = quote.size(); at < text.size(); ++at) {
    if (text.substr(at).starts_with(quote)) return at + quote.size();
    if (quote.size() == 1 && (text[at] == '\n' || text[at] == '\r')) return at;
    if (text[at] == '\\') at += text.substr(at + 1).starts_with("\r\n") ? 2 : 1;
  }
  return text.size();
}

class Highlighter {
 public:
  std::vector<std::string> Lines(std::string_view source, bool python) && {
    Scan(source, python);
    if (lines_.back().empty()) lines_.pop_back();
    return std::move(lines_);
  }

 private:
  void Scan(std::string_view text, bool python) {
    while (!text.empty()) text.remove_prefix(TakeToken(text, python));
  }

  size_t TakeToken(std::string_view text, bool python) {
    if (text.starts_with(python ? "#" : "//")) {
      return Emit("comment", text.substr(0, text.find_first_of("\r\n")));
    }
    if (!python && text.starts_with("/*"))
      return Emit("comment", text.substr(0, Through(text, "*/", 2)));
    if (text[0] == '"' || text[0] == '\'') return TakeString(text, python);
    if (!InWord(text[0])) return Emit("", text.substr(0, text.starts_with("\r\n") ? 2 : 1));
    const std::string_view word(text.begin(), std::ranges::find_if_not(text, InWord));
    if (absl::ascii_isdigit(word[0])) return Emit("number", word);
    const std::string_view keywords = python ? kPythonKeywords : kNativeKeywords;
    return Emit(keywords.find(fmt::format(" {} ", word)) != std::string_view::npos ? "keyword" : "",
                word);
  }

  size_t TakeString(std::string_view text, bool python) {
    const bool triple = python && (text.starts_with(R"(""")") || text.starts_with("'''"));
    const std::string_view quote = text.substr(0, triple ? 3 : 1);
    const std::string_view whole = text.substr(0, StringLength(text, quote));
    const bool native = triple && whole.size() >= 2 * quote.size() && whole.ends_with(quote) &&
                        whole.find(");") != std::string_view::npos;
    if (!native) return Emit("string", whole);
    Emit("string", quote);
    Scan(whole.substr(quote.size(), whole.size() - (2 * quote.size())), false);
    Emit("string", quote);
    return whole.size();
  }

  size_t Emit(std::string_view kind, std::string_view token) {
    for (const std::string_view line : intake::SplitLines(token)) {
      const std::string text(line.substr(0, line.find_first_of("\r\n")));
      const std::string html = EscapeHtml(render::Printable(text));
      lines_.back() +=
          kind.empty() ? html : fmt::format(R"(<span class="{}">{}</span>)", kind, html);
      if (text.size() < line.size()) lines_.emplace_back();
    }
    return token.size();
  }

  std::vector<std::string> lines_ = {""};
};

}  // namespace

std::vector<std::string> HighlightLines(std::string_view source, bool python) {
  return Highlighter().Lines(intake::WithoutByteOrderMark(source), python);
}

}  // namespace scrutineer::web
