// One call in which every new tensor starts as NaN and is followed by a guard band.

#include <fmt/format.h>

#include "dynamic/probes/watching.h"

namespace scrutineer::dynamic {
namespace {

absl::StatusOr<Trial> RunWith(Env& env, Watch watch) {
  Round round = NewRound(env, "fresh-memory");
  round.watch = watch;
  return Run(env, round);
}

absl::StatusOr<ProbeOutcome> ProbeFreshMemory(Env& env) {
  ASSIGN_OR_RETURN(const Trial poisoned, RunWith(env, Watch::kPoisonedMemory));
  for (const std::vector<int64_t>& shape : poisoned.account.overruns) {
    env.log.findings.Append(
        {.rule = "unreliable-kernel",
         .detector = "guard-bands",
         .message = fmt::format("It wrote past the end of a tensor of shape [{}] that "
                                "it had allocated.",
                                fmt::join(shape, ", "))});
  }
  if (SurvivedWatching(poisoned)) return ProbeOutcome();
  if (poisoned.outcome != Outcome::kWrong) return ExplainFailedWatch(env, poisoned);
  ASSIGN_OR_RETURN(const Trial zeroed, RunWith(env, Watch::kZeroedMemory));
  ASSIGN_OR_RETURN(const Trial again, RunWith(env, Watch::kPoisonedMemory));
  if (zeroed.Failed() || !again.Failed()) return ExplainFailedWatch(env, poisoned);
  RETURN_IF_ERROR(Accuse(
      env,
      {.rule = "uninitialized-output",
       .detector = "fresh-memory",
       .message = fmt::format("It relies on what new memory holds. It is right when `empty` gives "
                              "zeros; when `empty` gives NaN, {} elements of its output are wrong.",
                              again.Worst().outside),
       .measurements = MeasurementsOf(again.Worst())}));
  return ProbeOutcome();
}

}  // namespace

const Probe kFreshMemory = {.name = "fresh-memory",
                            .activity = "poisoning memory",
                            .covers = {v1::SUBJECT_KIND_FRESH_MEMORY},
                            .run = ProbeFreshMemory};

}  // namespace scrutineer::dynamic
