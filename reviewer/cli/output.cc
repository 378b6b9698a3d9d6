#include "reviewer/cli/output.h"

#include <absl/time/time.h>
#include <fmt/format.h>

#include "reviewer/cli/flags.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/render/json.h"
#include "reviewer/render/sarif.h"
#include "reviewer/render/text.h"
#include "reviewer/render/words.h"

namespace scrutineer::cli {

void AddFormatFlag(CLI::App& command, Format& format, bool sarif) {
  std::vector<std::string> words = {"text", "json"};
  if (sarif) words.emplace_back("sarif");
  AddChoice(
      command, "--format", std::move(words),
      [&](size_t index) { format = static_cast<Format>(index); }, "What to print (text)");
}

void ReviewPrinter::Add(render::Report report) {
  switch (format_) {
    case Format::kText:
      Print(render::RenderText(report, {.color = UseColor(), .verbose = verbose_}));
      break;
    case Format::kJson:
      Print(render::RenderJson(report.review));
      break;
    case Format::kSarif:
      held_.push_back(std::move(report));
      break;
  }
}

void ReviewPrinter::Finish(bool complete) {
  if (format_ == Format::kSarif) Print(render::RenderSarif(held_, complete));
}

std::string Table(const std::vector<std::vector<std::string>>& rows) {
  // One long name must not push every other row's columns aside.
  constexpr size_t kWidestColumn = 40;
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(render::Printable(row[i]).size(), kWidestColumn));
    }
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line += fmt::format("{:<{}}  ", render::Printable(row[i]), widths[i]);
    }
    table += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return table;
}

std::string LocalTime(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixSeconds(time.seconds()),
                          absl::LocalTimeZone());
}

std::string Describe(const v1::Judgement& judgement) {
  std::string verdict = render::VerdictName(judgement.verdict());
  if (judgement.blocking_rule_ids().empty()) return verdict;
  return fmt::format("{} ({})", verdict, fmt::join(judgement.blocking_rule_ids(), ", "));
}

}  // namespace scrutineer::cli
