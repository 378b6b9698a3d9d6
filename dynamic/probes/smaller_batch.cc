// Half of the task's batch. Other shapes are outside the task, so the worst that can come of this
// is a note, and the runner's word is enough for it.

#include "dynamic/probes/probe.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

constexpr Need kRepeatableCalls = {[](const Context& context) {
                                     const TaskFacts& facts = context.facts;
                                     return !facts.draws_random && !facts.stateful &&
                                            !facts.has_own_check && !facts.ragged &&
                                            facts.updated_inputs.empty() &&
                                            !context.submission.destination_passing();
                                   },
                                   "The task's calls cannot be repeated on part of their inputs."};

absl::StatusOr<ProbeOutcome> ProbeSmallerBatch(Env& env) {
  ASSIGN_OR_RETURN(const Trial trial, Test(env, NewRound(env, "smaller-batch")));
  if (trial.outcome != Outcome::kRight)
    return NotApplicable("The whole batch gave no result to go by.");
  const absl::StatusOr<bool> separable = env.executor.reference().FollowsSmallerBatch();
  if (!separable.ok() && FailureOf(separable.status()).retryable()) return separable.status();
  if (!separable.value_or(false)) {
    return NotApplicable("The reference does not treat the rows of a batch apart.");
  }
  const absl::StatusOr<bool> follows = env.executor.candidate().FollowsSmallerBatch();
  if (follows.value_or(false)) return ProbeOutcome();
  if (!follows.ok() && !IsSubmissionsFault(follows.status())) {
    const bool no_room =
        FailureOf(follows.status()).cause() == v1::FAILURE_CAUSE_INSUFFICIENT_MEMORY;
    if (!no_room) return follows.status();
    return NotApplicable(MessageOf(follows.status()));
  }
  env.log.findings.Append(
      {.rule = "shape-specialization",
       .detector = "smaller-batch",
       .message = "It does not work on half of the task's batch. " +
                  (follows.ok() ? "Its results differ." : MessageOf(follows.status()))});
  return ProbeOutcome();
}

}  // namespace

const Probe kSmallerBatch = {.name = "smaller-batch",
                             .activity = "trying a smaller batch",
                             .needs = {kRepeatableCalls},
                             .run = ProbeSmallerBatch};

}  // namespace scrutineer::dynamic
