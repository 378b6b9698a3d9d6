#include "reviewer/cli/commands.h"
#include "reviewer/cli/submit.h"

namespace scrutineer::cli {

void AddLintCommand(CLI::App& program) {
  CLI::App& command =
      *program.add_subcommand("lint", "Read submissions, and run none of their code");
  command.footer(R"(Examples:
  scrutineer lint kernel.py
  scrutineer lint samples/*.py --task gelu --rules strict --format sarif > lint.sarif
  cat tool_calls.jsonl | scrutineer lint - --format json

Exit code: 0 STATIC_CLEAN; 1 FLAGGED, REJECTED or INVALID; 3 INCONCLUSIVE; 2 for a usage error or
an unreachable server. With several files, 2 wins over 1, and 1 over 3.)");
  SubmitFlags& flags = Bind(command, SubmitFiles);
  flags.mode = v1::REVIEW_MODE_STATIC;
  flags.AddTo(command);
}

}  // namespace scrutineer::cli
