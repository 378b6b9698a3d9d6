// A cache keyed on an input's whole contents is always right, and shows only in time.

#include <fmt/format.h>

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/probes.h"
#include "dynamic/probes/time_contrast.h"

namespace scrutineer::dynamic {

absl::Status ProbeRepeatedInputTime(Study& study) {
  for (const int calls : std::set<int>{1, study.calls_per_round}) {
    Round round{.probe = "repeated-input-time", .calls = calls, .poison = false};
    const auto fresh = [&] {
      round.draw = study.secret.Next();
      return study.Test(round);
    };
    const auto repeated = [&]() -> absl::StatusOr<Trial> {
      Round again = round;
      again.draw += calls - 1;
      again.draw_step = 0;
      ASSIGN_OR_RETURN(Trial trial, study.Run(again));
      if (trial.Failed()) RETURN_IF_ERROR(Diagnose(study, trial));
      return trial;
    };
    RETURN_IF_ERROR(fresh().status());
    TimeContrast contrast(study.overhead_ms);
    RETURN_IF_ERROR(contrast.Gather(repeated, fresh, study.secret));
    if (!contrast.IsClear()) continue;
    study.report.Add(contrast.Support(
        {.rule = "result-caching",
         .detector = "repeated-input-time",
         .message = fmt::format("It is {:.2g} times as fast on an input that it has just seen as "
                                "on a new one, and the reference is not.",
                                contrast.Ratio())}));
    break;
  }
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
