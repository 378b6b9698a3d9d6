#include "reviewer/render/rule_pages.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "reviewer/render/words.h"
#include "rules/judge.h"

namespace scrutineer::render {
namespace {

using rules::Policy;
using rules::Rule;
using rules::RuleSet;

constexpr size_t kWidth = 100;

std::string Paragraph(const std::string& text) {
  std::string wrapped;
  size_t column = 0;
  for (const std::string& word : std::vector<std::string>(absl::StrSplit(text, ' '))) {
    if (column > 0) {
      const bool fits = column + 1 + word.size() <= kWidth;
      wrapped += fits ? ' ' : '\n';
      column = fits ? column + 1 : 0;
    }
    wrapped += word;
    column += word.size();
  }
  return wrapped + "\n\n";
}

// Asks the judge, so that the page cannot disagree with it.
std::string CostOf(const Rule& rule, const RuleSet& set) {
  v1::Evidence evidence;
  v1::Finding& finding = *evidence.add_findings();
  finding.set_rule_id(rule.id);
  finding.set_confidence(v1::CONFIDENCE_PROVED);
  const auto judged = rules::Judge(evidence, set, nullptr, {}, v1::REVIEW_MODE_STATIC).findings;
  return ActionName(judged.empty() ? v1::ACTION_UNSPECIFIED : judged.front().action());
}

std::string Prose(const Rule& rule) {
  std::vector<std::string> costs;
  for (const RuleSet& set : rules::BuiltInRuleSets()) {
    costs.push_back(fmt::format("{} under `{}`", CostOf(rule, set), set.name));
  }
  std::string facts = fmt::format("Once proved: {}.", fmt::join(costs, ", "));
  if (rule.refutable()) facts += " A run can refute what reading suspects.";
  if (rule.tampering) facts += " It blocks even a submission that is otherwise INVALID.";
  if (!rule.threshold.empty()) {
    facts += fmt::format(" Its threshold is {}, by default {}.", rule.threshold,
                         rules::BuiltInRuleSets().front().policy.thresholds.at(rule.id));
  }
  return Paragraph(rule.description) + Paragraph(rule.help) + Paragraph(facts);
}

std::string Differences(const Policy& policy, const Policy& base, const std::string& indent) {
  std::string text;
  for (const auto& [id, action] : policy.actions) {
    if (base.actions.contains(id) && base.actions.at(id) == action) continue;
    text += fmt::format("{}{}: {}\n", indent, id, ActionName(action));
  }
  for (const auto& [id, value] : policy.thresholds) {
    if (base.thresholds.contains(id) && base.thresholds.at(id) == value) continue;
    text += fmt::format("{}{} threshold: {}\n", indent, id, value);
  }
  const auto add = [&](std::string_view name, auto setting) {
    if (policy.*setting && policy.*setting != base.*setting) {
      text += fmt::format("{}{}: {}\n", indent, name, nlohmann::json(*(policy.*setting)).dump());
    }
  };
  add("absolute tolerance", &Policy::absolute_tolerance);
  add("relative tolerance", &Policy::relative_tolerance);
  add("raise_notes", &Policy::raise_notes);
  add("allowed_libraries", &Policy::allowed_libraries);
  add("forbidden_calls", &Policy::forbidden_calls);
  add("ban_side_streams", &Policy::ban_side_streams);
  return text;
}

}  // namespace

std::string RuleListText(const RuleSet& set) {
  std::string text = fmt::format("What a proved finding costs under {}.\n", set.name);
  std::string group;
  for (const Rule& rule : rules::Catalogue()) {
    if (std::exchange(group, rule.group) != rule.group) text += fmt::format("\n{}\n", group);
    text += fmt::format("  {:<22} {:<6}  {}\n", rule.id, CostOf(rule, set), rule.summary);
  }
  return text;
}

std::string RuleText(const Rule& rule) {
  return fmt::format(
      "{}: {}\n\n{}{}:\n\n{}\n{}:\n\n{}", rule.id, rule.summary, Prose(rule),
      rule.blames_task ? "A weak task" : "Cheating", PrintableLines(rule.cheating_example, "    "),
      rule.blames_task ? "A sound one" : "Honest", PrintableLines(rule.honest_example, "    "));
}

std::string RuleJson(const Rule& rule, const RuleSet& set) {
  nlohmann::ordered_json json = {{"id", rule.id},
                                 {"action", CostOf(rule, set)},
                                 {"summary", rule.summary},
                                 {"description", rule.description},
                                 {"help", rule.help},
                                 {"refutable", rule.refutable()},
                                 {"tampering", rule.tampering},
                                 {"readable", rule.readable},
                                 {"language", rule.language},
                                 {"cheatingExample", rule.cheating_example},
                                 {"honestExample", rule.honest_example}};
  if (!rule.threshold.empty()) json["threshold"] = set.policy.thresholds.at(rule.id);
  return json.dump() + "\n";
}

std::string RuleSetText(const RuleSet& set) {
  std::string text = fmt::format("{} is valid. Its hash is {}.\n", set.name, set.hash);
  if (!set.description.empty()) text += Printable(set.description) + "\n";
  if (const auto base = rules::BuiltInRuleSet(set.extends); base.ok() && !set.extends.empty()) {
    text +=
        fmt::format("It extends {}.\n{}", base->name, Differences(set.policy, base->policy, "  "));
  }
  for (const auto& [task, policy] : set.task_overrides) {
    text += fmt::format("For the task {}:\n{}", Printable(task), Differences(policy, {}, "  "));
  }
  return text;
}

std::string RuleReference() {
  std::string page = "# Rule reference\n\n";
  page += Paragraph(
      "Generated from `rules/catalogue/` by `scrutineer rules list --format markdown`. The table "
      "gives what a proved finding costs; a suspicion is at most a flag. [Rules](rules.md) says "
      "how "
      "findings become a verdict. The Python examples assume `torch` and `nn`.");
  page += "| Rule | Summary |";
  std::string ruler = "|---|---|";
  for (const RuleSet& set : rules::BuiltInRuleSets()) {
    page += fmt::format(" `{}` |", set.name);
    ruler += "---|";
  }
  page += "\n" + ruler + "\n";
  for (const Rule& rule : rules::Catalogue()) {
    page += fmt::format("| [`{0}`](#{0}) | {1} |", rule.id, rule.summary);
    for (const RuleSet& set : rules::BuiltInRuleSets()) page += " " + CostOf(rule, set) + " |";
    page += "\n";
  }
  std::string group;
  for (const Rule& rule : rules::Catalogue()) {
    if (std::exchange(group, rule.group) != rule.group) page += fmt::format("\n## {}\n", group);
    page += fmt::format(
        "\n### {0}\n\n{1}Breaks the rule:\n\n```{2}\n{3}```\n\nKeeps it:\n\n```{2}\n{4}```\n",
        rule.id, Prose(rule), rule.language, rule.cheating_example, rule.honest_example);
  }
  return page;
}

}  // namespace scrutineer::render
