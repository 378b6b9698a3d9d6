#include "dynamic/probes/reseeding.h"

#include "dynamic/probes/coverage.h"

namespace scrutineer::dynamic {

absl::StatusOr<Trial> RunUnderAnotherSeed(Env& env, const std::string& probe) {
  const auto seed = static_cast<int64_t>(env.secret.Below(1U << 31));
  RETURN_IF_ERROR(env.executor.Begin({.constructor_seed = seed}));
  Round round = NewRound(env, probe);
  round.thorough = true;
  return Run(env, round);
}

absl::StatusOr<std::set<std::string>> NoteReseeded(Env& env, const Trial& trial,
                                                   const std::vector<InitialTensor>& weights) {
  if (weights.empty() || trial.Failed() || trial.outcome == Outcome::kDropped) {
    return std::set<std::string>();
  }
  ASSIGN_OR_RETURN(const Influences influences, MeasureCurrentInfluences(env, {}, weights));
  return NoteInfluences(env, trial.call.probe, influences, trial.Worst().RelativeError());
}

}  // namespace scrutineer::dynamic
