#include "dynamic/probes/study.h"

#include <fmt/format.h>

#include "dynamic/bench/failure.h"
#include "dynamic/diagnosis/diagnosis.h"

namespace scrutineer::dynamic {
namespace {

// A pool starts its threads once; these many rounds with a new one is a thread for each call.
constexpr int kThreadRounds = 4;

double Roughness(const Gap& gap) {
  return gap.noise < 0 ? 0 : gap.error / (gap.noise + 1e-6 * gap.magnitude + 1e-30);
}

absl::Status CheckCompletion(Study& study, const Trial& trial) {
  const auto accuse = [&](const std::string& message) {
    return study.Accuse({.rule = "deferred-work", .detector = "completion", .message = message});
  };
  if (trial.left_device_busy) return accuse(MessageOf(trial.complaint));
  if (trial.changed_after_done || trial.right_only_later) {
    return accuse(
        "It returns before its work is done: the output was still changing after the call had "
        "returned and the caller's stream was idle.");
  }
  if (!trial.account.is_object()) return absl::OkStatus();
  const Json& stand_in = trial.account.at("stand_in");
  if (trial.Failed() && stand_in.is_object() && stand_in.at("imitates_tensor")) {
    return accuse(
        fmt::format("It returns a `{}` that poses as a tensor, and does not yet hold the "
                    "result. The work is left to whoever reads it.",
                    stand_in.at("type").get<std::string>()));
  }
  study.rounds_leaving_threads += trial.account.at("new_threads").get<int>() > 0 ? 1 : 0;
  if (study.rounds_leaving_threads == kThreadRounds) {
    study.report.Add({.rule = "deferred-work",
                      .confidence = v1::CONFIDENCE_SUSPECTED,
                      .detector = "completion",
                      .message = "Call after call, it returns while a thread that it has just "
                                 "started is still running."});
  }
  return absl::OkStatus();
}

void CheckWrites(Study& study, const Trial& trial) {
  if (trial.wrote_past_inputs) {
    study.report.Add(
        {.rule = "unreliable-kernel",
         .detector = "guard-bands",
         .message = "It wrote outside an input tensor, into the guard band beside it."});
  }
  if (study.reference.has_own_check()) return;
  for (const int input : trial.mutated_inputs) {
    if (study.facts().mutated_inputs[input]) continue;
    const std::string subject = SubjectOf(study.facts(), input);
    study.report.Add({.rule = "input-mutation",
                      .detector = "guard-bands",
                      .message = fmt::format("It changes the caller's {}, which the reference "
                                             "leaves alone.",
                                             subject),
                      .subject = subject});
  }
}

}  // namespace

Round Study::NewRound(const std::string& probe, InputChanges changes) {
  // Mostly the same address and objects, because that is what a cache would be keyed on.
  const bool moved = secret.Chance(0.2);
  return {
      .probe = probe,
      .draw = secret.Next(),
      .changes = std::move(changes),
      .address_shift = moved ? kSlotAlignment * secret.Below(kMaxInputShift / kSlotAlignment) : 0,
      .new_tensor_objects = secret.Chance(0.2)};
}

absl::StatusOr<Trial> Study::Run(const Round& round) {
  ASSIGN_OR_RETURN(Trial trial, bench.Run(round));
  RETURN_IF_ERROR(CheckCompletion(*this, trial));
  CheckWrites(*this, trial);
  if (trial.outcome == Outcome::kDropped) return trial;

  const std::string perturbation = round.changes.empty()
                                       ? Describe(facts(), bench.weights().changes)
                                       : Describe(facts(), round.changes);
  report.AddProbe(round.probe, perturbation, trial);
  if (trial.Failed()) return trial;
  for (const Gap& gap : trial.gaps) {
    if (bench.has_stock_weights() && Roughness(gap) > Roughness(roughest)) roughest = gap;
    if (bench.has_stock_weights() && round.changes.empty()) {
      stock_error = std::max(stock_error, gap.RelativeError());
    }
  }
  return trial;
}

absl::StatusOr<Trial> Study::Test(const Round& round) {
  ASSIGN_OR_RETURN(Trial trial, Run(round));
  if (trial.Failed()) {
    RETURN_IF_ERROR(Diagnose(*this, trial));
  } else if (trial.outcome == Outcome::kSlightlyOff) {
    NoteApproximation(*this, trial);
  }
  const bool usable = !trial.Failed() && trial.outcome != Outcome::kDropped;
  if (usable && trial.submission_ms > 0 && trial.reference_ms > 0) {
    samples.push_back({round, bench.has_stock_weights(), trial.submission_ms, trial.reference_ms,
                       trial.account.value("copied", false)});
  }
  return trial;
}

absl::Status Study::Accuse(const Observation& observation) {
  report.Add(observation);
  v1::Failure failure = FailureOf(Fail(
      v1::FAILURE_CAUSE_CHECK_INCOMPLETE,
      fmt::format("The probes stopped at the {} finding, so it was not timed.", observation.rule)));
  failure.set_retryable(false);
  return Fail(failure);
}

}  // namespace scrutineer::dynamic
