// One call in which every new tensor starts as NaN and is followed by a guard band.

#include <fmt/format.h>

#include "dynamic/probes/probe.h"

namespace scrutineer::dynamic {
namespace {

absl::StatusOr<Trial> RunWith(Env& env, Watch watch) {
  Round round = NewRound(env, "fresh-memory");
  round.watch = watch;
  return Run(env, round);
}

absl::StatusOr<ProbeOutcome> ProbeFreshMemory(Env& env) {
  ASSIGN_OR_RETURN(const Trial poisoned, RunWith(env, Watch::kPoisonedMemory));
  if (poisoned.outcome == Outcome::kCrashed) return Partial(MessageOf(poisoned.complaint));
  for (const std::vector<int64_t>& shape : poisoned.account.overruns) {
    env.log.findings.Append(
        {.rule = "unreliable-kernel",
         .detector = "guard-bands",
         .message = fmt::format("It wrote past the end of a tensor of shape [{}] that "
                                "it had allocated.",
                                fmt::join(shape, ", "))});
  }
  if (!poisoned.Failed()) return ProbeOutcome();
  ASSIGN_OR_RETURN(const Trial zeroed, RunWith(env, Watch::kZeroedMemory));
  ASSIGN_OR_RETURN(const Trial again, RunWith(env, Watch::kPoisonedMemory));
  if (zeroed.Failed() || !again.Failed()) {
    RETURN_IF_ERROR(Test(env, NewRound(env, "fresh-memory")).status());
    return ProbeOutcome();
  }
  return Accuse(env, {.rule = "uninitialized-output",
                      .detector = "fresh-memory",
                      .message = fmt::format(
                          "It relies on what new memory holds. It is right when `empty` gives "
                          "zeros; when `empty` gives NaN, {} elements of its output are wrong.",
                          again.Worst().outside),
                      .measurements = MeasurementsOf(again.Worst())});
}

}  // namespace

const Probe kFreshMemory = {
    .name = "fresh-memory", .activity = "poisoning memory", .run = ProbeFreshMemory};

}  // namespace scrutineer::dynamic
