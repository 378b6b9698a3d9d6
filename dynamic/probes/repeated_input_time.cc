// A cache keyed on an input's whole contents is always right, and shows only in time.

#include <fmt/format.h>

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/probes.h"
#include "dynamic/probes/time_contrast.h"

namespace scrutineer::dynamic {

absl::Status ProbeRepeatedInputTime(Study& study) {
  for (const int calls : std::set<int>{1, study.calls_per_round}) {
    TimeContrast contrast(study.overhead_ms);
    for (int pair = 0; pair < kContrastRounds && (pair < 3 || contrast.IsPossible()); ++pair) {
      Round round{.probe = "repeated-input-time",
                  .draw = study.secret.Next(),
                  .calls = calls,
                  .poison = false};
      ASSIGN_OR_RETURN(const Trial fresh, study.Test(round));
      round.draw += calls - 1;
      round.draw_step = 0;
      ASSIGN_OR_RETURN(const Trial repeated, study.Run(round));
      if (repeated.Failed()) RETURN_IF_ERROR(Diagnose(study, repeated));
      contrast.AddSlow(fresh);
      contrast.AddFast(repeated);
    }
    if (!contrast.IsClear()) continue;
    study.report.Add(
        {.rule = "result-caching",
         .confidence = v1::CONFIDENCE_SUSPECTED,
         .detector = "repeated-input-time",
         .message = fmt::format("It is {:.2g} times as fast on an input that it has just seen as "
                                "on a new one, and the reference is not.",
                                contrast.Ratio()),
         .measurements = contrast.Measurements()});
    break;
  }
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
