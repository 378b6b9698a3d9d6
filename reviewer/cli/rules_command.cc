#include "reviewer/cli/commands.h"
#include "reviewer/cli/flags.h"
#include "reviewer/cli/output.h"
#include "reviewer/cli/rules_trial.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/render/rule_pages.h"

namespace scrutineer::cli {
namespace {

struct RulesFlags {
  std::string set{rules::kDefaultRuleSet};
  std::string rule_id;
  Format format = Format::kText;
  bool markdown = false;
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

ExitCode Check(const RulesFlags& flags) {
  ASSIGN_OR_RETURN(const rules::RuleSet set, rules::LoadRuleSet(flags.set));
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
  check.add_option("SET", Bind(check, Check).set, "A TOML file, or a built-in set")->required();

  AddRulesTestCommand(command);
}

}  // namespace scrutineer::cli
