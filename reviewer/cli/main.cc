#include <algorithm>
#include <array>
#include <csignal>

#include "reviewer/cli/commands.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/telemetry/log.h"
#include "rules/spelling.h"
#include "scrutineer/version.h"

namespace scrutineer::cli {
namespace {

// In the order of --help.
constexpr std::array kCommands = {
    AddReviewCommand,   AddLintCommand,   AddListCommand,   AddShowCommand,  AddResolveCommand,
    AddRereviewCommand, AddDeleteCommand, AddPruneCommand,  AddAuditCommand, AddTaskCommand,
    AddRulesCommand,    AddServeCommand,  AddWorkerCommand, AddTokenCommand, AddDoctorCommand,
};

// `--rules "$UNSET"` must not quietly mean the default, nor `--tokens ""` no tokens.
void RefuseEmptyValues(CLI::App& command) {
  const CLI::Validator filled(
      [](const std::string& value) { return value.empty() ? "its value is empty" : ""; }, "");
  for (CLI::Option* option : command.get_options()) {
    // A loop over pages starts with no token.
    if (option->nonpositional() && !option->check_lname("page-token")) option->check(filled);
  }
  for (CLI::App* inner : command.get_subcommands({})) RefuseEmptyValues(*inner);
}

std::string UnknownFlagMessage(const CLI::App& command, const std::string& word) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back(name);
  }
  const size_t start = std::min(word.find_first_not_of('-'), word.size());
  return rules::UnknownWordMessage("flag", word.substr(start, word.find('=') - start), flags);
}

// CLI11 would suggest nothing, and for a mistyped command only say that one is required.
std::string Explain(CLI::App& program, const CLI::ParseError& error) {
  const CLI::App* chosen = &program;
  std::string words = "scrutineer";
  while (!chosen->get_subcommands().empty()) {
    chosen = chosen->get_subcommands().front();
    words += " " + chosen->get_name();
  }
  std::vector<std::string> choices;
  for (const CLI::App* command : chosen->get_subcommands({}))
    choices.push_back(command->get_name());
  const std::vector<std::string> unknown = chosen->remaining();
  std::string mistake = error.what();
  if (!unknown.empty() && unknown.front().starts_with('-')) {
    mistake = UnknownFlagMessage(*chosen, unknown.front());
  } else if (!unknown.empty() && !choices.empty()) {
    mistake = rules::UnknownWordMessage("command", unknown.front(), choices);
  }
  return mistake + "\nSee `" + words + " --help`.";
}

int Main(int argc, char** argv) {
  telemetry::LogPlainly();
  // A write past `ulimit -f` then fails as on a full disk, and says so.
  std::signal(SIGXFSZ, SIG_IGN);
  CLI::App program("Scrutineer decides whether a GPU kernel has earned its benchmark score.",
                   "scrutineer");
  program.set_version_flag("--version", "scrutineer " SCRUTINEER_VERSION);
  program.require_subcommand(1);
  for (const auto add : kCommands) add(program);
  RefuseEmptyValues(program);
  program.footer(R"(Examples:
  scrutineer review kernel.py --task gru
  scrutineer lint samples/*.py --format sarif
  scrutineer review --help)");
  // `help lint` is `lint --help`.
  std::vector<const char*> words(argv, argv + argc);
  if (argc > 1 && words[1] == std::string_view("help")) {
    words.erase(words.begin() + 1);
    words.push_back("--help");
  }
  try {
    program.parse(argc, words.data());
  } catch (const CLI::RuntimeError& ended) {
    return ended.get_exit_code();
  } catch (const CLI::Success& asked) {
    return program.exit(asked);
  } catch (const CLI::ParseError& error) {
    if (argc == 1) std::fputs(program.help().c_str(), stderr);
    if (argc > 1) PrintError(absl::InvalidArgumentError(Explain(program, error)));
    return kExitUsage;
  } catch (const std::exception& error) {
    PrintError(absl::InternalError(error.what()));
    return kExitInconclusive;
  }
  return kExitPassed;
}

}  // namespace
}  // namespace scrutineer::cli

int main(int argc, char** argv) { return scrutineer::cli::Main(argc, argv); }
