// The five trials of a stock harness, which decide whether the submission is right at all.

#include "dynamic/bench/failure.h"
#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/probes.h"

namespace scrutineer::dynamic {

absl::Status ProbeFirstCalls(Study& study) {
  constexpr int kTrials = 5;
  RETURN_IF_ERROR(study.bench.Begin(study.bench.StockWeights()));
  study.pairing = WeightPairing(study.facts().weights, study.candidate.births());
  RETURN_IF_ERROR(ProbeTampering(study));
  for (int index = 0; index < kTrials; ++index) {
    // The same tensors at the same address, with new contents.
    const Round round{.probe = "first-calls", .draw = study.secret.Next(), .thorough = index < 2};
    ASSIGN_OR_RETURN(const Trial trial, study.Run(round));
    if (trial.outcome == Outcome::kDropped) {
      return Fail(v1::FAILURE_CAUSE_BROKEN_TASK, "The task's reference returns NaN.");
    }
    if (trial.Failed()) {
      RETURN_IF_ERROR(ProbeTampering(study));
      return Diagnose(study, trial);
    }
    if (trial.outcome == Outcome::kSlightlyOff) return WrongOnTaskInputs(study, trial);
  }
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
