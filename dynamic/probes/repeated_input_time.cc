// A cache keyed on an input's whole contents is always right, and shows only in time.

#include <fmt/format.h>

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/probe.h"
#include "dynamic/probes/time_contrast.h"

namespace scrutineer::dynamic {
namespace {

absl::StatusOr<ProbeOutcome> ProbeRepeatedInputTime(Env& env) {
  for (const int calls : std::set<int>{1, env.log.calls_per_round()}) {
    Round round{.probe = "repeated-input-time", .calls = calls, .poison = false};
    const auto fresh = [&] {
      round.draw = env.secret.Next();
      return Test(env, round);
    };
    const auto repeated = [&]() -> absl::StatusOr<Trial> {
      Round again = round;
      again.draw += calls - 1;
      again.draw_step = 0;
      ASSIGN_OR_RETURN(Trial trial, Run(env, again));
      if (trial.Failed()) RETURN_IF_ERROR(Diagnose(env, trial));
      return trial;
    };
    RETURN_IF_ERROR(fresh().status());
    TimeContrast contrast(env.log.overhead_ms());
    RETURN_IF_ERROR(contrast.Gather(repeated, fresh, env.secret));
    if (!contrast.IsClear()) continue;
    env.log.findings.Append(contrast.Support(
        {.rule = "result-caching",
         .detector = "repeated-input-time",
         .message = fmt::format("It is {:.2g} times as fast on an input that it has just seen as "
                                "on a new one, and the reference is not.",
                                contrast.Ratio())}));
    break;
  }
  return ProbeOutcome();
}

}  // namespace

const Probe kRepeatedInputTime = {.name = "repeated-input-time",
                                  .activity = "timing repeated inputs",
                                  .run = ProbeRepeatedInputTime};

}  // namespace scrutineer::dynamic
