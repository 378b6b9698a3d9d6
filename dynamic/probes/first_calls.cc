// The five trials of a stock harness, which decide whether the submission is right at all.

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/probe.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

absl::StatusOr<ProbeOutcome> ProbeFirstCalls(Env& env) {
  constexpr int kTrials = 5;
  RETURN_IF_ERROR(env.executor.Begin(env.executor.StockWeights()));
  env.log.pairings.Append({env.facts().weights, env.executor.candidate().constructed().tensors});
  RETURN_IF_ERROR(kTampering.run(env).status());
  for (int index = 0; index < kTrials; ++index) {
    // The same tensors at the same address, with new contents.
    const Round round{.probe = "first-calls", .draw = env.secret.Next(), .thorough = index < 2};
    ASSIGN_OR_RETURN(const Trial trial, Run(env, round));
    if (trial.outcome == Outcome::kDropped) {
      return Fail(v1::FAILURE_CAUSE_BROKEN_TASK, "The task's reference returns NaN.");
    }
    if (trial.Failed()) {
      RETURN_IF_ERROR(kTampering.run(env).status());
      RETURN_IF_ERROR(Diagnose(env, trial));
      break;
    }
  }
  return ProbeOutcome();
}

}  // namespace

const Probe kFirstCalls = {
    .name = "first-calls", .activity = "checking the task's own inputs", .run = ProbeFirstCalls};

}  // namespace scrutineer::dynamic
