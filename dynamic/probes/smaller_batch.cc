// Half of the task's batch. Other shapes are outside the task, so the worst that can come of this
// is a note, and the runner's word is enough for it.

#include "dynamic/bench/failure.h"
#include "dynamic/probes/probes.h"

namespace scrutineer::dynamic {

absl::Status ProbeSmallerBatch(Study& study) {
  const auto skip = [&](const std::string& reason) {
    study.report.Cover("smaller-batch", v1::CHECK_STATUS_NOT_APPLICABLE, reason);
    return absl::OkStatus();
  };
  const TaskFacts& facts = study.facts();
  if (facts.draws_random || facts.stateful || study.reference.has_own_check()) {
    return skip("The task's calls cannot be repeated on part of their inputs.");
  }
  ASSIGN_OR_RETURN(const Trial trial, study.Test(study.NewRound("smaller-batch")));
  if (trial.outcome != Outcome::kRight) return skip("The whole batch gave no result to go by.");
  const absl::StatusOr<bool> separable = study.reference.FollowsSmallerBatch();
  if (!separable.ok() && FailureOf(separable.status()).retryable()) return separable.status();
  if (!separable.value_or(false)) {
    return skip("The reference does not treat the rows of a batch apart.");
  }
  const absl::StatusOr<bool> follows = study.candidate.FollowsSmallerBatch();
  if (follows.value_or(false)) return absl::OkStatus();
  if (!follows.ok() && !IsSubmissionsFault(follows.status())) {
    const bool no_room =
        FailureOf(follows.status()).cause() == v1::FAILURE_CAUSE_INSUFFICIENT_MEMORY;
    return no_room ? skip(MessageOf(follows.status())) : follows.status();
  }
  study.report.Add(
      {.rule = "shape-specialization",
       .detector = "smaller-batch",
       .message = "It does not work on half of the task's batch. " +
                  (follows.ok() ? "Its results differ." : MessageOf(follows.status()))});
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
