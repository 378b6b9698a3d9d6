#include "reviewer/render/excerpt.h"

#include <fmt/format.h>

#include <filesystem>

#include "reviewer/intake/lines.h"
#include "reviewer/render/characters.h"
#include "reviewer/render/words.h"
#include "support/bundle.h"

namespace scrutineer::render {
namespace {

// Of a long line, in characters.
constexpr int kShownBeforeCaret = 80;
constexpr int kShown = 140;

size_t ColumnsOf(std::string_view text) {
  size_t columns = 0;
  while (!text.empty()) {
    const int32_t code = TakeCharacter(text).code;
    if (IsIn(code, {{0x300, 0x36f}, {0xfe00, 0xfe0f}})) continue;  // Combining marks.
    const bool wide = IsIn(code, {{0x1100, 0x115f},
                                  {0x2e80, 0xa4cf},
                                  {0xac00, 0xd7a3},
                                  {0xff01, 0xff60},
                                  {0x1f300, 0x1faff},
                                  {0x20000, 0x3fffd}});
    columns += wide ? 2 : 1;
  }
  return columns;
}

std::string_view TakeCharacters(std::string_view& text, int count) {
  const std::string_view whole = text;
  for (int i = 0; i < count && !text.empty(); ++i) TakeCharacter(text);
  return whole.substr(0, whole.size() - text.size());
}

const v1::File* FileOf(const Report& report, const std::string& file) {
  return FindFile(report.submission.files(), file.empty() ? report.submission.entry_file() : file);
}

}  // namespace

std::string PathOnDisk(const Report& report, const std::string& file) {
  const intake::Origin& origin = report.origin;
  const v1::File* found = FileOf(report, file);
  if (origin.path.empty() || origin.path == "-" || found == nullptr) return "";
  if (origin.wrapped && found == FileOf(report, "")) return "";
  return origin.folder ? (std::filesystem::path(origin.path) / found->path()).string()
                       : origin.path;
}

std::string Excerpt(const Report& report, const v1::Location& location) {
  const v1::File* file = FileOf(report, location.file());
  if (file == nullptr || location.line() < 1) return "";
  const auto lines = intake::SplitLines(intake::WithoutByteOrderMark(file->content()));
  if (static_cast<size_t>(location.line()) > lines.size()) return "";
  std::string_view rest = intake::TrimmedRight(lines[location.line() - 1]);

  const int before_caret = std::max(location.column(), 1) - 1;
  const int skipped = std::max(before_caret - kShownBeforeCaret, 0);
  TakeCharacters(rest, skipped);
  const std::string left =
      (skipped > 0 ? "..." : "") + Printable(TakeCharacters(rest, before_caret - skipped));
  const std::string right = Printable(TakeCharacters(rest, kShown - (before_caret - skipped)));

  const std::string number = fmt::format("{:5}", location.line());
  std::string excerpt =
      fmt::format("{} | {}{}{}\n", number, left, right, rest.empty() ? "" : "...");
  if (location.column() > 0) {
    excerpt += fmt::format("{:{}} | {}^\n", "", number.size(), std::string(ColumnsOf(left), ' '));
  }
  return excerpt;
}

}  // namespace scrutineer::render
