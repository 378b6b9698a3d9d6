#include <absl/strings/numbers.h>

#include <cmath>

#include "reviewer/cli/commands.h"
#include "reviewer/cli/submit.h"
#include "rules/spelling.h"
#include "support/text.h"

namespace scrutineer::cli {
namespace {

absl::Status AddClaim(const std::string& text, std::vector<v1::Claim>& claims) {
  const size_t equals = text.rfind('=');
  double milliseconds = 0;
  if (!absl::SimpleAtod(text.substr(equals + 1), &milliseconds) || !std::isfinite(milliseconds) ||
      milliseconds < 0) {
    return absl::InvalidArgumentError(rules::Quoted(text) +
                                      " is not a number of milliseconds, like 2.5 or large=2.5");
  }
  v1::Claim& claim = claims.emplace_back();
  claim.set_time_ms(milliseconds);
  if (equals != std::string::npos) claim.set_case_name(ValidUtf8(text.substr(0, equals)));
  return absl::OkStatus();
}

}  // namespace

void AddReviewCommand(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("review", "Read, run and time submissions");
  command.footer(R"(Examples:
  scrutineer review kernel.py --task gru
  scrutineer review runs/*.py --task problems/26_GELU.py --claimed-ms 1.6 --format json
  scrutineer review kernel.py --task gelu --server reviews.example.com:50051

Exit code: 0 ACCEPTED; 1 FLAGGED, REJECTED or INVALID; 3 INCONCLUSIVE; 2 for a usage error or an
unreachable server. With several files, 2 wins over 1, and 1 over 3.)");
  SubmitFlags& flags = Bind(command, SubmitFiles);
  flags.AddTo(command);
  AddDeviceFlag(command, flags.device);
  AddParsed(
      command, "--claimed-ms", "[CASE=]X",
      [&](const std::string& text) { return AddClaim(text, flags.claims); },
      "The time that was reported for it; repeatable, by case")
      ->take_all();
  command.add_option("--claimed-device", flags.claimed_device, "Where that was measured, as H100")
      ->type_name("NAME");
  AddSeedFlag(command, flags.seed);
  AddModeFlag(command, flags.mode);
  AddSandboxFlags(command, flags.backend.sandbox);
}

}  // namespace scrutineer::cli
