#include <fmt/format.h>

#include <algorithm>

#include "reviewer/cli/commands.h"
#include "reviewer/cli/flags.h"
#include "reviewer/cli/output.h"
#include "reviewer/cli/rules_trial.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/render/rule_pages.h"
#include "rules/mentions.h"

namespace scrutineer::cli {
namespace {

struct RulesFlags {
  std::string set{rules::kDefaultRuleSet};
  std::string rule_id;
  Format format = Format::kText;
  bool markdown = false;
  std::vector<std::string> task_paths;
  BackendFlags backend;
};

ExitCode List(const RulesFlags& flags) {
  ASSIGN_OR_RETURN(const rules::RuleSet set, rules::LoadRuleSet(flags.set));
  if (flags.format == Format::kJson) {
    for (const rules::Rule& rule : rules::Catalogue()) Print(render::RuleJson(rule, set));
  } else {
    Print(flags.markdown ? render::RuleReference() : render::RuleListText(set));
  }
  return kExitPassed;
}

ExitCode Explain(const RulesFlags& flags) {
  const rules::Rule* rule = rules::FindRule(flags.rule_id);
  if (rule == nullptr) return absl::NotFoundError(rules::UnknownRuleMessage(flags.rule_id));
  Print(flags.format == Format::kText ? render::RuleText(*rule)
                                      : render::RuleJson(*rule, rules::BuiltInRuleSets().front()));
  return kExitPassed;
}

absl::StatusOr<std::vector<std::string>> TaskNames(const RulesFlags& flags) {
  ASSIGN_OR_RETURN(const auto backend, flags.backend.Open());
  ASSIGN_OR_RETURN(const std::vector<v1::TaskSummary> known, reviewer::ListAllTasks(*backend));
  std::vector<std::string> names;
  std::ranges::transform(known, std::back_inserter(names), &v1::TaskSummary::name);
  for (const std::string& path : flags.task_paths) {
    v1::ReviewRequest chosen;
    RETURN_IF_ERROR(ChooseTask(path, *backend, chosen));
    if (chosen.has_task()) names.push_back(chosen.task().name());
  }
  return names;
}

ExitCode Check(const RulesFlags& flags) {
  ASSIGN_OR_RETURN(const rules::RuleSet set, rules::LoadRuleSet(flags.set));
  std::vector<std::string> tasks;
  if (!set.task_overrides.empty()) {
    ASSIGN_OR_RETURN(tasks, TaskNames(flags));
  }
  ASSIGN_OR_RETURN(const std::vector<rules::Doubt> doubts, rules::LookUpMentions(set, tasks));
  for (const auto& [mention, is_mistake, message] : doubts) {
    PrintError(absl::InvalidArgumentError(fmt::format("{}:{}:{}: {}{}", flags.set, mention.line,
                                                      mention.column,
                                                      is_mistake ? "" : "note: ", message)));
  }
  if (std::ranges::any_of(doubts, &rules::Doubt::is_mistake)) return kExitUsage;
  Print(render::RuleSetText(set));
  return kExitPassed;
}

}  // namespace

void AddRulesCommand(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("rules", "Read the rules; check and test a rule set");
  command.require_subcommand(1);
  command.footer(
      "Examples:\n"
      "  scrutineer rules list --rules strict\n"
      "  scrutineer rules explain result-caching\n"
      "  scrutineer rules check contest.toml\n"
      "  scrutineer rules test contest.toml labelled/");

  CLI::App& list = *command.add_subcommand("list", "List the rules, and what each costs");
  RulesFlags& listing = Bind(list, List);
  list.add_option("--rules", listing.set, "kernelbench, open, strict, or a TOML file");
  const auto choose = [&listing](size_t index) {
    listing.format = index == 1 ? Format::kJson : Format::kText;
    listing.markdown = index == 2;
  };
  AddChoice(list, "--format", {"text", "json", "markdown"}, choose,
            "markdown is the whole reference");

  CLI::App& explain = *command.add_subcommand("explain", "Show a rule with its examples");
  RulesFlags& explaining = Bind(explain, Explain);
  explain.add_option("ID", explaining.rule_id, "A rule, such as result-caching")->required();
  AddFormatFlag(explain, explaining.format, /*sarif=*/false);

  CLI::App& check =
      *command.add_subcommand("check", "Validate a rule set, and show what it changes");
  RulesFlags& checking = Bind(check, Check);
  check.add_option("SET", checking.set, "A TOML file, or a built-in set")->required();
  check.add_option("--task", checking.task_paths, "Files or folders of tasks that the set names")
      ->type_name("TASK");
  checking.backend.no_store = true;
  checking.backend.AddTo(check);

  AddRulesTestCommand(command);
}

}  // namespace scrutineer::cli
