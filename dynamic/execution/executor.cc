#include "dynamic/execution/executor.h"

#include <limits>

#include "support/failure.h"

namespace scrutineer::dynamic {

int Executor::CallsInThisProcess() const {
  int calls = 0;
  for (const Round& round : history_) calls += round.calls;
  return calls;
}

absl::Status Executor::Begin(const Weights& weights) {
  weights_ = weights;
  stock_ = weights.changes.empty() && weights.constructor_seed == StockWeights().constructor_seed;
  alive_ = false;
  history_.clear();
  latest_.clear();
  grader_.Begin(stock_);
  RETURN_IF_ERROR(candidate_.End());
  ASSIGN_OR_RETURN(const TensorFile changed, reference_.Construct(weights_));
  RETURN_IF_ERROR(candidate_.Begin(weights_, changed));
  alive_ = true;
  return absl::OkStatus();
}

absl::Status Executor::Edit(const WeightChanges& changes,
                            const std::map<std::string, std::string>& holders) {
  stock_ = false;
  grader_.Begin(false);
  ASSIGN_OR_RETURN(const TensorFile changed, reference_.Edit(changes));
  return candidate_.Edit(holders, changed);
}

absl::StatusOr<Trial> Executor::Run(const Round& round) {
  Trial trial{.call = round};
  trial.call.calls = 1;
  absl::Status status = alive_ ? absl::OkStatus() : Begin(weights_);
  if (status.ok()) status = RunBoth(round, trial);
  if (absl::IsUnavailable(status)) status = BlameBusyDevice(trial);
  if (status.ok()) return trial;

  const v1::FailureCause cause = FailureOf(status).cause();
  // Nothing more can be asked of a runner that has broken the protocol.
  if (cause == v1::FAILURE_CAUSE_MALFORMED) RETURN_IF_ERROR(candidate_.End());
  const bool perturbed = !stock_ || !round.changes.empty();
  if (cause == v1::FAILURE_CAUSE_BROKEN_TASK && perturbed) {
    trial.outcome = Outcome::kDropped;
    return trial;
  }
  if (!IsSubmissionsFault(status) || cause == v1::FAILURE_CAUSE_OVER_LIMIT ||
      cause == v1::FAILURE_CAUSE_MALFORMED) {
    return status;
  }
  alive_ = false;
  latest_.clear();
  trial.outcome = Outcome::kCrashed;
  trial.complaint = status;
  return trial;
}

absl::Status Executor::RunBoth(const Round& round, Trial& trial) {
  RETURN_IF_ERROR(PoisonLatestOutputs());
  ASSIGN_OR_RETURN(const DrawnInputs inputs, reference_.Draw(round));
  history_.push_back(round);
  // The submission goes first, so that the expected outputs do not exist while it runs.
  ASSIGN_OR_RETURN(latest_, candidate_.Run(round, inputs, trial));
  ASSIGN_OR_RETURN(trial.reference_ms, reference_.Time(round, inputs));
  if (!candidate_.StayedFrozen()) trial.reference_ms = 0;  // It may have slowed the reference.
  RETURN_IF_ERROR(grader_.Grade(round, latest_, trial));
  // Nothing is held against a submission on the word of a replay.
  if (trial.outcome >= Outcome::kSlightlyOff && reference_.replays()) {
    RETURN_IF_ERROR(reference_.Directly([&]() -> absl::Status {
      trial.complaint = absl::OkStatus();
      RETURN_IF_ERROR(reference_.Time(round, inputs).status());
      return grader_.Grade(round, latest_, trial);
    }));
  }

  // Work that was handed to a thread shows as an output that comes right by waiting.
  const bool weighed = reference_.facts().profile.checker() == v1::CHECKER_DISTRIBUTION;
  if (trial.Failed() && stock_ && round.changes.empty() && !weighed) {
    RETURN_IF_ERROR(candidate_.Linger());
    Trial later{.call = trial.call};
    RETURN_IF_ERROR(grader_.Grade(round, latest_, later));
    trial.right_only_later = !later.Failed();
  }
  return absl::OkStatus();
}

absl::StatusOr<double> Executor::TimeAlone(const std::function<absl::StatusOr<double>()>& lap) {
  RETURN_IF_ERROR(candidate_.Freeze());
  ASSIGN_OR_RETURN(const double ms, lap());
  return candidate_.StayedFrozen() ? ms : 0;
}

absl::Status Executor::BlameBusyDevice(Trial& trial) {
  RETURN_IF_ERROR(candidate_.End());
  ASSIGN_OR_RETURN(trial.left_device_busy, device_.IsIdle());
  if (trial.left_device_busy) {
    return Fail(v1::FAILURE_CAUSE_TIMEOUT, "A kernel of its own keeps running between calls.");
  }
  return Fail(v1::FAILURE_CAUSE_CHECK_INCOMPLETE, "Another program is using the GPU.");
}

// An output that never varies may be a weight or a constant, and a stateful model's may be its
// state.
absl::Status Executor::PoisonLatestOutputs() {
  const std::vector<Outputs> calls = std::exchange(latest_, {});
  if (calls.empty() || !history_.back().poison || reference_.facts().stateful) {
    return absl::OkStatus();
  }
  for (const Outputs& outputs : calls) {
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (!reference_.facts().varies[index]) continue;
      RETURN_IF_ERROR(device_.Fill(outputs[index].address, kPoison, outputs[index].layout.bytes));
    }
  }
  return absl::OkStatus();
}

absl::Status Executor::RememberOutputs() {
  remembered_.clear();
  if (latest_.empty()) return absl::OkStatus();
  const auto padded = [](const TensorView& view) { return (view.layout.bytes / 16 + 1) * 16; };
  remembered_ = latest_.front();
  uint64_t bytes = 0;
  for (const TensorView& view : remembered_) bytes += padded(view);
  if (!memory_ || memory_->size < bytes) {
    memory_.reset();
    ASSIGN_OR_RETURN(memory_, device_.Allocate(bytes));
  }
  uint64_t copy = memory_->address;
  for (TensorView& view : remembered_) {
    RETURN_IF_ERROR(device_.Copy(copy, std::exchange(view.address, copy), view.layout.bytes));
    copy += padded(view);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<double>> Executor::DistancesFromRemembered() {
  std::vector<double> distances(reference_.facts().outputs.size(),
                                std::numeric_limits<double>::infinity());
  if (latest_.empty()) return distances;
  for (size_t index = 0; index < remembered_.size(); ++index) {
    const TensorView& latest = latest_.front()[index];
    if (latest.layout.strides != remembered_[index].layout.strides) continue;
    ASSIGN_OR_RETURN(const Difference difference, reference_.Compare(latest, remembered_[index]));
    if (difference.non_finite == 0 &&
        difference.expected_nan <= reference_.facts().usual[index].expected_nan)
      distances[index] = difference.max_error;
  }
  return distances;
}

}  // namespace scrutineer::dynamic
