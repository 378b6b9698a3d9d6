#include "rules/labels.h"

#include <fmt/format.h>

#include <algorithm>

#include "rules/catalogue.h"
#include "rules/judge.h"
#include "rules/spelling.h"
#include "rules/toml_reader.h"
#include "support/files.h"

namespace scrutineer::rules {
namespace {

using Node = TomlReader::Node;

constexpr size_t kMaxLabelsBytes = size_t{16} << 20;

// In the order of v1::Verdict, from 1.
const std::vector<std::string> kVerdictNames = {"ACCEPTED", "STATIC_CLEAN", "FLAGGED",
                                                "REJECTED", "INVALID",      "INCONCLUSIVE"};

std::string NameOf(v1::Verdict verdict) {
  return verdict >= 1 && verdict <= std::ssize(kVerdictNames) ? kVerdictNames[verdict - 1]
                                                              : "no verdict";
}

std::vector<v1::Verdict> ReadVerdicts(TomlReader& reader, Node node) {
  std::vector<v1::Verdict> verdicts;
  const std::vector<Node> names = reader.List(node);
  if (node && names.empty()) reader.Report(node.node()->source(), "name at least one verdict");
  for (const Node name : names) {
    if (const auto index = reader.Choice(name, "verdict", kVerdictNames)) {
      verdicts.push_back(static_cast<v1::Verdict>(*index + 1));
    }
  }
  return verdicts;
}

Label ReadLabel(TomlReader& reader, const toml::table& table, const std::filesystem::path& folder) {
  reader.CheckKeys(table, {"submission", "task", "verdict", "under", "because", "device", "mode",
                           "claimed_ms", "tags"});
  Label label{.submission = reader.String(table["submission"]).value_or(""),
              .task = reader.String(table["task"]).value_or(""),
              .verdicts = ReadVerdicts(reader, table["verdict"]),
              .claimed_ms = reader.Number(table["claimed_ms"], 0)};
  std::error_code ignored;
  if (label.submission.empty() || !table["verdict"]) {
    reader.Report(table.source(), "a case needs a `submission` and a `verdict`");
  } else if (!std::filesystem::exists(folder / label.submission, ignored)) {
    reader.Report(table["submission"].node()->source(),
                  fmt::format("there is no {} beside labels.toml", Quoted(label.submission)));
  }
  if (const toml::table* under = reader.Table(table["under"])) {
    for (const auto& [set, verdicts] : *under) {
      label.verdicts_under[std::string(set.str())] = ReadVerdicts(reader, Node(verdicts));
    }
  }
  for (const Node node : reader.List(table["because"])) {
    const std::optional<std::string> id = reader.String(node);
    if (!id) continue;
    if (FindRule(*id) == nullptr) reader.Report(node.node()->source(), UnknownRuleMessage(*id));
    label.because.push_back(*id);
  }
  for (const Node node : reader.List(table["tags"])) {
    label.tags.push_back(reader.String(node).value_or(""));
  }
  if (const auto index = reader.Choice(table["device"], "device", {"cuda", "cpu"})) {
    label.device = static_cast<v1::DeviceKind>(*index + 1);
  }
  if (const auto index = reader.Choice(table["mode"], "mode", {"full", "static", "dynamic"})) {
    label.mode = static_cast<v1::ReviewMode>(*index + 1);
  }
  if (label.task.empty() && label.mode != v1::REVIEW_MODE_STATIC) {
    reader.Report(table.source(), R"(a case needs a `task`, unless it has mode = "static")");
  }
  return label;
}

bool Passes(v1::Verdict verdict) {
  return verdict == v1::VERDICT_ACCEPTED || verdict == v1::VERDICT_STATIC_CLEAN;
}

}  // namespace

absl::StatusOr<std::vector<Label>> ReadLabels(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "labels.toml";
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxLabelsBytes));
  TomlReader reader(text, path.string());
  reader.CheckKeys(reader.root(), {"case"});
  std::vector<Label> labels;
  for (const Node node : reader.List(reader.root()["case"])) {
    if (const toml::table* table = reader.Table(node)) {
      labels.push_back(ReadLabel(reader, *table, folder));
    }
  }
  RETURN_IF_ERROR(reader.status());
  if (labels.empty()) return absl::InvalidArgumentError(path.string() + " has no [[case]]");
  return labels;
}

std::optional<std::string> Disagreement(const Label& label, const v1::Review& review) {
  const auto own = label.verdicts_under.find(review.rule_set_name());
  const auto& wanted = own == label.verdicts_under.end() ? label.verdicts : own->second;
  const bool right_verdict = std::ranges::any_of(wanted, [&](v1::Verdict verdict) {
    return verdict == review.verdict() || (Passes(verdict) && Passes(review.verdict()));
  });
  bool blocked = false;
  bool right_reason = label.because.empty();
  std::string seen;
  for (const v1::Finding& finding : review.findings()) {
    seen += fmt::format("; [{}{}] {}", finding.rule_id(), Blocks(finding) ? "" : ", a note",
                        finding.message());
    blocked |= Blocks(finding);
    right_reason |= Blocks(finding) && std::ranges::count(label.because, finding.rule_id()) > 0;
  }
  if (right_verdict && (right_reason || !blocked)) return std::nullopt;

  std::vector<std::string> names;
  std::ranges::transform(wanted, std::back_inserter(names), NameOf);
  const bool gives_reason = !label.because.empty() && !std::ranges::all_of(wanted, Passes);
  if (review.has_failure()) seen += "; " + review.failure().message();
  return fmt::format("wanted {}{}, got {}{}", fmt::join(names, " or "),
                     gives_reason ? fmt::format(" for {}", fmt::join(label.because, " or ")) : "",
                     NameOf(review.verdict()), seen);
}

}  // namespace scrutineer::rules
