#include "reviewer/cli/command.h"

#include <fmt/format.h>

#include "reviewer/render/words.h"

namespace scrutineer::cli {

void OnRun(CLI::App& command, std::function<ExitCode()> run) {
  command.callback([run = std::move(run)] {
    const ExitCode code = run();
    if (!code.ok()) {
      fmt::print(stderr, "scrutineer: {}\n", render::PrintableLines(MessageOf(code.status())));
    }
    // CLI11 hands this exception's code to main, and prints nothing for it.
    if (code.value_or(kExitUsage) != kExitPassed) throw CLI::RuntimeError(code.value_or(kExitUsage));
  });
}

}  // namespace scrutineer::cli
