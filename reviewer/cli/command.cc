#include "reviewer/cli/command.h"

#include "reviewer/cli/terminal.h"

namespace scrutineer::cli {

void OnRun(CLI::App& command, std::function<ExitCode()> run) {
  command.callback([run = std::move(run)] {
    ExitCode result = run();
    if (OutputFailed()) result = absl::DataLossError("cannot write to standard output");
    if (!result.ok()) PrintError(result.status());
    const int code = result.value_or(kExitUsage);
    // CLI11 hands this exception's code to main, and prints nothing for it.
    if (code != kExitPassed) throw CLI::RuntimeError(code);
  });
}

}  // namespace scrutineer::cli
