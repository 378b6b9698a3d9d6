#include "dynamic/probes/shuffle.h"

#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

Step TimingRound(int calls) {
  return [calls](Env& env) {
    Round round = NewRound(env, "timing");
    round.calls = calls;
    return Test(env, round).status();
  };
}

}  // namespace

Step Testing(Round round) {
  return [round = std::move(round)](Env& env) { return Test(env, round).status(); };
}

absl::Status RunShuffled(Env& env, std::vector<Step> steps, int timing_rounds, int calls) {
  const int size = env.log.calls_per_round();
  steps.insert(steps.end(), timing_rounds, TimingRound(size));
  // Single calls show if merging the calls of a round pays.
  const Step nothing = [](Env&) { return absl::OkStatus(); };
  steps.insert(steps.end(), timing_rounds / 3, size > 1 ? TimingRound(1) : nothing);
  env.secret.Shuffle(steps);
  for (size_t index = 0; index < steps.size(); ++index) {
    Env own = env.Stream(std::to_string(index));
    RETURN_IF_ERROR(steps[index](own));
  }
  // Explaining a mismatch may have started a new process, whose count is short again.
  for (int extra = 0; env.executor.CallsInThisProcess() < calls; ++extra) {
    if (extra > 3 * calls) {
      return Fail(v1::FAILURE_CAUSE_CHECK_INCOMPLETE, "No process lasted through enough calls.");
    }
    RETURN_IF_ERROR(TimingRound(size)(env));
  }
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
