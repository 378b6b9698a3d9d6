#include "reviewer/render/words.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reviewer/intake/lines.h"
#include "reviewer/render/characters.h"

namespace scrutineer::render {
namespace {

// Controls, and the invisible characters that break or reorder a line.
bool IsHidden(int32_t code) {
  return IsIn(code, {{0, 0x1f},
                     {0x7f, 0x9f},
                     {0x61c, 0x61c},
                     {0x200b, 0x200f},
                     {0x2028, 0x202e},
                     {0x2060, 0x206f},
                     {0xfeff, 0xfeff}});
}

std::string AfterPrefix(const std::string& name, std::string_view prefix) {
  return name.starts_with(prefix) ? name.substr(prefix.size()) : "UNKNOWN";
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable;
  while (!text.empty()) {
    const Character character = TakeCharacter(text);
    if (character.code == '\t') {
      printable += "    ";
    } else if (character.code < 0) {
      for (const unsigned char byte : character.bytes) printable += fmt::format("\\x{:02x}", byte);
    } else if (IsHidden(character.code)) {
      printable += character.code < 0x80 ? fmt::format("\\x{:02x}", character.code)
                                         : fmt::format("\\u{{{:x}}}", character.code);
    } else {
      printable += character.bytes;
    }
  }
  return printable;
}

std::string PrintableLines(std::string_view text, std::string_view indent) {
  std::string printable;
  for (const std::string_view line : intake::SplitLines(text)) {
    const std::string_view content = intake::TrimmedRight(line);
    if (!content.empty()) printable += std::string(indent) + Printable(content);
    if (line.ends_with('\n') || line.ends_with('\r')) printable += '\n';
  }
  return printable;
}

std::string VerdictName(v1::Verdict verdict) {
  if (verdict == v1::VERDICT_UNSPECIFIED) return "PENDING";
  return AfterPrefix(v1::Verdict_Name(verdict), "VERDICT_");
}

std::string ActionName(v1::Action action) {
  if (action == v1::ACTION_UNSPECIFIED) return "off";
  return absl::AsciiStrToLower(AfterPrefix(v1::Action_Name(action), "ACTION_"));
}

std::string CauseName(v1::FailureCause cause) {
  std::string name = AfterPrefix(v1::FailureCause_Name(cause), "FAILURE_CAUSE_");
  std::ranges::replace(name, '_', ' ');
  return absl::AsciiStrToLower(name);
}

std::string Duration(double milliseconds) {
  const auto rounded = [](double value, std::string_view unit) {
    return fmt::format("{:.{}f} {}", value, value < 10 ? 2 : value < 100 ? 1 : 0, unit);
  };
  if (milliseconds < 1) return rounded(milliseconds * 1000, "us");
  return milliseconds < 10000 ? rounded(milliseconds, "ms") : rounded(milliseconds / 1000, "s");
}

std::string DescribeShapes(const v1::CaseShapes& shapes) {
  const auto list = [](const auto& tensors) {
    std::vector<std::string> each;
    each.reserve(tensors.size());
    for (const v1::TensorShape& tensor : tensors) {
      each.push_back(fmt::format("{}[{}]", tensor.dtype(), fmt::join(tensor.sizes(), ", ")));
    }
    return each.empty() ? "no tensor" : fmt::format("{}", fmt::join(each, ", "));
  };
  return fmt::format("{}{} -> {}", shapes.case_name() == "default" ? "" : shapes.case_name() + ": ",
                     list(shapes.inputs()), list(shapes.outputs()));
}

}  // namespace scrutineer::render
