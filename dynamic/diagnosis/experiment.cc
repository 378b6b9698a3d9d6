#include "dynamic/diagnosis/experiment.h"

#include <fmt/format.h>

#include "dynamic/diagnosis/diagnosis.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

// A pool starts its threads once; these many rounds with a new one is a thread for each call.
constexpr int kThreadRounds = 4;

bool LeftAThread(const GradedRound& round) { return round.trial.account.new_threads > 0; }

absl::Status CheckCompletion(Env& env, const Trial& trial) {
  const auto accuse = [&](const std::string& message) {
    return StopAt(env, {.rule = "deferred-work", .detector = "completion", .message = message});
  };
  if (trial.left_device_busy) return accuse(MessageOf(trial.complaint));
  if (trial.changed_after_done || trial.right_only_later) {
    return accuse(
        "It returns before its work is done: the output was still changing after the call had "
        "returned and the caller's stream was idle.");
  }
  const auto& stand_in = trial.account.stand_in;
  if (trial.Failed() && stand_in && stand_in->imitates_tensor) {
    return accuse(
        fmt::format("It returns a `{}` that poses as a tensor, and does not yet hold the "
                    "result. The work is left to whoever reads it.",
                    stand_in->type));
  }
  if (trial.account.new_threads > 0 &&
      std::ranges::count_if(env.log.rounds, LeftAThread) + 1 == kThreadRounds) {
    env.log.findings.Append({.rule = "deferred-work",
                             .confidence = v1::CONFIDENCE_SUSPECTED,
                             .detector = "completion",
                             .message =
                                 "Call after call, it returns while a thread that it has just "
                                 "started is still running."});
  }
  return absl::OkStatus();
}

// A function's arguments can include the buffer for its result.
bool MayBeWritten(const Env& env, int input) {
  const TaskFacts& facts = env.facts();
  if (facts.mutated_inputs[input]) return true;
  const std::vector<InputWitness>& witnesses = env.context.sensitivity.inputs;
  return facts.has_own_check &&
         (witnesses.empty() || witnesses[input].never_read || facts.inputs[input].constant);
}

void CheckWrites(Env& env, const Trial& trial) {
  if (trial.wrote_past_inputs) {
    env.log.findings.Append(
        {.rule = "unreliable-kernel",
         .detector = "guard-bands",
         .message = "It wrote outside an input tensor, into the guard band beside it."});
  }
  for (const int input : trial.mutated_inputs) {
    if (MayBeWritten(env, input)) continue;
    const std::string subject = SubjectOf(env.facts(), input);
    env.log.findings.Append(
        {.rule = "input-mutation",
         .detector = "guard-bands",
         .message = fmt::format("It changes the caller's {}, which the reference "
                                "leaves alone.",
                                subject),
         .subject = subject});
  }
}

}  // namespace

Round NewRound(Env& env, const std::string& probe, InputChanges changes) {
  Secret& secret = env.secret;
  // Mostly the same address and objects, because that is what a cache would be keyed on.
  const bool moved = secret.Chance(0.2);
  return {
      .probe = probe,
      .draw = secret.Next(),
      .changes = std::move(changes),
      .address_shift = moved ? kSlotAlignment * secret.Below(kMaxInputShift / kSlotAlignment) : 0,
      .new_tensor_objects = secret.Chance(0.2)};
}

absl::StatusOr<Trial> Run(Env& env, const Round& round) {
  ASSIGN_OR_RETURN(Trial trial, env.executor.Run(round));
  RETURN_IF_ERROR(CheckCompletion(env, trial));
  CheckWrites(env, trial);
  if (trial.outcome == Outcome::kDropped) return trial;
  if (trial.outcome == Outcome::kSlightlyOff && env.executor.has_stock_weights() &&
      round.changes.empty() && round.watch == Watch::kNothing) {
    return WrongOnTaskInputs(env, trial);
  }
  Record(env, trial,
         round.changes.empty() ? Describe(env.facts(), env.executor.weights().changes)
                               : Describe(env.facts(), round.changes));
  return trial;
}

void Record(Env& env, Trial trial, std::string perturbation) {
  // The rest of an account can be large.
  trial.account = {.new_threads = trial.account.new_threads};
  env.log.rounds.Append(
      {std::move(trial), env.executor.has_stock_weights(), std::move(perturbation)});
}

absl::StatusOr<Trial> Test(Env& env, const Round& round) {
  if (env.log.ChangesUnfollowedInput(round)) return Trial{.outcome = Outcome::kDropped};
  ASSIGN_OR_RETURN(Trial trial, Run(env, round));
  if (trial.Failed()) {
    RETURN_IF_ERROR(Diagnose(env, trial));
  } else if (trial.outcome == Outcome::kSlightlyOff) {
    NoteApproximation(env, trial);
  }
  const bool usable = !trial.Failed() && trial.outcome != Outcome::kDropped;
  if (usable && trial.submission_ms > 0 && trial.reference_ms > 0) {
    env.log.samples.Append({round, env.executor.has_stock_weights(), trial.submission_ms,
                            trial.reference_ms, trial.account.copied});
  }
  return trial;
}

bool IsTolerated(const Env& env, const std::string& rule) {
  return std::ranges::count(env.context.plan.tolerated_rules(), rule) > 0;
}

absl::Status Accuse(Env& env, const Observation& observation) {
  if (observation.confidence == v1::CONFIDENCE_PROVED && !IsTolerated(env, observation.rule)) {
    return StopAt(env, observation);
  }
  env.log.findings.Append(observation);
  return absl::OkStatus();
}

absl::Status StopAt(Env& env, const Observation& observation) {
  env.log.findings.Append(observation);
  v1::Failure failure = FailureOf(Fail(
      v1::FAILURE_CAUSE_CHECK_INCOMPLETE,
      fmt::format("The probes stopped at the {} finding, so it was not timed.", observation.rule)));
  failure.set_retryable(false);
  return Fail(failure);
}

}  // namespace scrutineer::dynamic
