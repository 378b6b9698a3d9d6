#include "reviewer/intake/markdown.h"

#include <fmt/format.h>

#include <optional>
#include <vector>

#include "reviewer/intake/lines.h"

namespace scrutineer::intake {
namespace {

struct Fence {
  size_t indent = 0;
  size_t backticks = 0;
  bool names_language = false;
};

bool Has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::optional<Fence> AsFence(std::string_view line) {
  line = TrimmedRight(line);
  const size_t indent = std::min(line.find_first_not_of(" \t"), line.size());
  line.remove_prefix(indent);
  const size_t backticks = std::min(line.find_first_not_of('`'), line.size());
  if (backticks < 3 || Has(line.substr(backticks), "`")) return std::nullopt;
  return Fence{indent, backticks, backticks < line.size()};
}

// Some codecs spell quotes in other ways.
bool DeclaresEncoding(std::string_view line) {
  return Has(line, "#") && (Has(line, "coding:") || Has(line, "coding="));
}

}  // namespace

bool IsMarkdown(std::string_view text) {
  const std::vector<std::string_view> lines = SplitLines(text);
  // Python allows backticks at the start of a line only in a string that began on an earlier one.
  for (size_t i = 0; i < lines.size(); ++i) {
    if (AsFence(lines[i])) return i == 0 || !TrimmedRight(lines[i - 1]).ends_with('\\');
    if (Has(lines[i], "'''") || Has(lines[i], R"(""")")) return false;
    if (i < 2 && DeclaresEncoding(lines[i])) return false;
  }
  return false;
}

absl::StatusOr<std::string> CodeOfFence(std::string_view text) {
  std::string code;
  std::optional<Fence> open;
  int opened_at = 0;
  int number = 0;
  for (const std::string_view line : SplitLines(text)) {
    ++number;
    const std::optional<Fence> fence = AsFence(line);
    if (open && fence && !fence->names_language && fence->backticks >= open->backticks) {
      open.reset();
    } else if (open) {
      // As in CommonMark, the fence's own indentation is not part of the code.
      code += line.substr(std::min({open->indent, line.find_first_not_of(" \t"), line.size()}));
    } else if (fence && opened_at != 0) {
      return absl::InvalidArgumentError(
          fmt::format("it has several code fences (lines {} and {}), so it is ambiguous; keep only "
                      "the one with the submission",
                      opened_at, number));
    } else if (fence) {
      open = fence;
      opened_at = number;
    }
  }
  if (!open) return code;
  return absl::InvalidArgumentError(fmt::format(
      "the code fence at line {} is never closed; the text may have been cut short", opened_at));
}

}  // namespace scrutineer::intake
