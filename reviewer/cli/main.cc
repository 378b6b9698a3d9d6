#include <algorithm>
#include <array>

#include "reviewer/cli/commands.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/telemetry/log.h"
#include "rules/spelling.h"
#include "scrutineer/version.h"

namespace scrutineer::cli {
namespace {

// In the order of --help.
constexpr std::array kCommands = {
    AddReviewCommand,   AddLintCommand,  AddListCommand,   AddShowCommand,  AddResolveCommand,
    AddRereviewCommand, AddAuditCommand, AddTaskCommand,   AddRulesCommand, AddServeCommand,
    AddWorkerCommand,   AddTokenCommand, AddDoctorCommand,
};

// CLI11 would only say that a command is required.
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
  const std::string mistake = choices.empty() || unknown.empty()
                                  ? error.what()
                                  : rules::UnknownWordMessage("command", unknown.front(), choices);
  return mistake + "\nSee `" + words + " --help`.";
}

int Main(int argc, char** argv) {
  telemetry::LogPlainly();
  CLI::App program("Scrutineer decides whether a GPU kernel has earned its benchmark score.",
                   "scrutineer");
  program.set_version_flag("--version", "scrutineer " SCRUTINEER_VERSION);
  program.require_subcommand(1);
  for (const auto add : kCommands) add(program);
  program.footer(R"(Examples:
  scrutineer review kernel.py --task gru
  scrutineer lint samples/*.py --format sarif
  scrutineer review --help)");
  try {
    program.parse(argc, argv);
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
