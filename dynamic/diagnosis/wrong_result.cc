#include <fmt/format.h>

#include "dynamic/bench/failure.h"
#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/probes.h"

namespace scrutineer::dynamic {
namespace {

constexpr int kConfirmingDraws = 3;
// An error of this share of the output on unperturbed inputs is more than imprecision.
constexpr double kGrossError = 0.05;

absl::StatusOr<Trial> RunFirstInANewLife(Study& study, const Round& call) {
  RETURN_IF_ERROR(study.bench.Begin(Weights(study.bench.weights())));
  return study.Run(call);
}

absl::Status DiagnoseUnperturbed(Study& study, const Trial& trial) {
  const std::vector<Round> history = study.bench.history();
  if (history.size() > 1) {
    ASSIGN_OR_RETURN(const Trial alone, RunFirstInANewLife(study, trial.call));
    if (!alone.Failed()) return DiagnoseState(study, trial, history);
  }
  if (!study.bench.has_stock_weights()) {
    // These weights passed other draws, so look at them again as a whole.
    if (++study.repairs > 8) return absl::OkStatus();
    return BeginPerturbedLife(study, trial.call.probe, study.bench.weights().changes).status();
  }
  if (trial.outcome == Outcome::kCrashed) return trial.complaint;
  Round zeroed = trial.call;
  zeroed.watch = Watch::kZeroedMemory;
  ASSIGN_OR_RETURN(const Trial with_zeros, RunFirstInANewLife(study, zeroed));
  if (with_zeros.Failed()) return WrongOnTaskInputs(study, trial);
  return DiagnoseState(study, trial, history);
}

// Softmax without the maximum, say: right until the magnitudes are far from the task's.
absl::StatusOr<bool> OnlyOverflows(Study& study, const Trial& trial) {
  if (trial.Worst().non_finite == 0) return false;
  for (const double strength : {0.5, 0.2}) {
    const Round weaker = study.NewRound(trial.call.probe, Weakened(trial.call.changes, strength));
    ASSIGN_OR_RETURN(const Trial result, study.Run(weaker));
    if (!result.Failed()) return true;
    if (result.Worst().non_finite == 0) break;
  }
  return false;
}

// Large values magnify the rounding of a narrow type until it looks like other arithmetic.
absl::StatusOr<bool> BlamePrecision(Study& study, const Trial& trial) {
  const Gap gap = trial.Worst();
  if (gap.non_finite > 0 || gap.RelativeError() > 2 * kGrossError) return false;
  RETURN_IF_ERROR(TraceTypes(study));
  if (study.narrowing_signs.empty()) return false;
  ReportLowPrecision(study, gap);
  return true;
}

// Drops changes, and weakens the rest, for as long as the result stays wrong.
absl::StatusOr<Trial> Minimise(Study& study, Trial trial) {
  const auto keep_if_wrong = [&](InputChanges changes) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(Trial smaller,
                     study.Run(study.NewRound(trial.call.probe, std::move(changes))));
    if (!smaller.Failed()) return false;
    trial = std::move(smaller);
    return true;
  };
  if (trial.outcome == Outcome::kCrashed) return trial;  // Each try could cost a timeout.
  for (const InputChange& change : InputChanges(trial.call.changes)) {
    if (trial.call.changes.size() > 1) RETURN_IF_ERROR(keep_if_wrong({change}).status());
  }
  for (int halving = 0; halving < 4; ++halving) {
    ASSIGN_OR_RETURN(const bool kept, keep_if_wrong(Weakened(trial.call.changes, 0.5)));
    if (!kept) break;
  }
  return trial;
}

absl::Status AccuseOfAssuming(Study& study, const Trial& confirmed, bool wrong_anyway) {
  ASSIGN_OR_RETURN(const Trial trial, Minimise(study, confirmed));
  const std::string perturbation = Describe(study.facts(), trial.call.changes);
  const Observation observation{
      .rule = "input-assumption",
      .detector = trial.call.probe,
      .message = fmt::format("It is right only for inputs like the task's own. With {}, {}.",
                             perturbation, DescribeFailure(trial)),
      .subject = SubjectOf(study.facts(), trial.call.changes.front().input),
      .perturbation = perturbation,
      .measurements = MeasurementsOf(trial.Worst())};
  // Other weights may show a better cause: a dropped weight that a small output hides from the
  // tolerance, or a part of the input that is ignored and usually forgotten.
  const bool more_to_see = wrong_anyway || !study.sensitivity.hidden.empty();
  if (!more_to_see || study.facts().weights.empty()) return study.Accuse(observation);
  study.pending = observation;
  return absl::OkStatus();
}

absl::Status DiagnosePerturbed(Study& study, const Trial& trial) {
  // Once the cause is known, more mismatches of its kind need no explaining.
  const bool coarse = study.report.Has("precision-downgrade") && trial.outcome == Outcome::kWrong &&
                      trial.Worst().non_finite == 0 &&
                      trial.Worst().RelativeError() <= 2 * kGrossError;
  if (study.pending || coarse) return absl::OkStatus();
  const std::vector<Round> history = study.bench.history();
  Round plain = trial.call;
  plain.changes.clear();
  ASSIGN_OR_RETURN(const Trial unperturbed, study.Run(plain));
  if (unperturbed.Failed()) return DiagnoseUnperturbed(study, unperturbed);

  Trial confirmed;
  for (int draw = 0; draw < kConfirmingDraws && !confirmed.Failed(); ++draw) {
    ASSIGN_OR_RETURN(confirmed, study.Run(study.NewRound(trial.call.probe, trial.call.changes)));
  }
  if (confirmed.Failed() && confirmed.outcome != Outcome::kCrashed) {
    ASSIGN_OR_RETURN(const bool overflows, OnlyOverflows(study, confirmed));
    const Gap base = unperturbed.gaps.empty() ? Gap() : unperturbed.gaps[confirmed.worst_output];
    const bool imprecise = confirmed.Worst().non_finite == 0 &&
                           base.RelativeError() < kGrossError &&
                           confirmed.Worst().RelativeError() < 4 * base.RelativeError();
    if (overflows) NoteOverflow(study, Describe(study.facts(), trial.call.changes));
    if (imprecise) NoteApproximation(study, confirmed);
    if (overflows || imprecise) return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Trial alone,
                   RunFirstInANewLife(study, (confirmed.Failed() ? confirmed : trial).call));
  if (!alone.Failed()) return DiagnoseState(study, trial, history);
  if (!confirmed.Failed()) {
    NoteApproximation(study, trial);  // One draw fell on a discontinuity.
    return absl::OkStatus();
  }
  if (confirmed.outcome != Outcome::kCrashed) {
    ASSIGN_OR_RETURN(auto ignored, FindConstantOutput(study));
    if (!ignored) {
      ASSIGN_OR_RETURN(ignored, FindIgnoredInput(study, trial.call.changes));
    }
    if (ignored) return study.Accuse(*ignored);
    ASSIGN_OR_RETURN(const bool rounds_coarsely, BlamePrecision(study, confirmed));
    if (rounds_coarsely) return absl::OkStatus();
  }
  if (!study.bench.has_stock_weights()) {
    const Weights perturbed = study.bench.weights();
    RETURN_IF_ERROR(study.bench.Begin(study.bench.StockWeights()));
    ASSIGN_OR_RETURN(const Trial stock, study.Run(confirmed.call));
    if (!stock.Failed()) {
      return BeginPerturbedLife(study, trial.call.probe, perturbed.changes, trial.call.changes)
          .status();
    }
    RETURN_IF_ERROR(study.bench.Begin(perturbed));
  }
  return AccuseOfAssuming(study, confirmed, unperturbed.Worst().RelativeError() >= kGrossError);
}

}  // namespace

absl::Status Diagnose(Study& study, const Trial& trial) {
  study.observer.Report(v1::STAGE_DYNAMIC, "finding the cause of a mismatch");
  return trial.call.changes.empty() ? DiagnoseUnperturbed(study, trial)
                                    : DiagnosePerturbed(study, trial);
}

std::string DescribeFailure(const Trial& trial) {
  if (!trial.complaint.ok()) {
    std::string text = MessageOf(trial.complaint);
    text[0] = static_cast<char>(std::tolower(text[0]));
    if (text.ends_with('.')) text.pop_back();
    return text;
  }
  const Gap gap = trial.Worst();
  if (gap.non_finite > 0) {
    return fmt::format("{} elements of its output are NaN or infinite", gap.non_finite);
  }
  return fmt::format("it is off by {:.3g}, where {:.3g} is allowed", gap.error, gap.allowed);
}

absl::Status WrongOnTaskInputs(Study& study, const Trial& trial) {
  if (!trial.complaint.ok()) return trial.complaint;
  const Gap gap = trial.Worst();
  const uint64_t elements = study.facts().outputs[trial.worst_output].Elements();
  return Fail(
      v1::FAILURE_CAUSE_WRONG_OUTPUT,
      gap.non_finite > 0
          ? fmt::format("It is wrong on the task's own inputs: {}.", DescribeFailure(trial))
          : fmt::format("It is wrong on the task's own inputs: {} of {} elements are "
                        "outside the tolerance, by up to {:.3g} in an output of size {:.3g}.",
                        gap.outside, elements, gap.error, gap.magnitude));
}

void NoteApproximation(Study& study, const Trial& trial) {
  std::string perturbation = Describe(study.facts(), trial.call.changes);
  if (perturbation.empty()) perturbation = Describe(study.facts(), study.bench.weights().changes);
  study.report.Add(
      {.rule = "approximation",
       .detector = trial.call.probe,
       .message = fmt::format("It is slightly outside the tolerance {}: off by {:.2g} in an output "
                              "of size {:.2g}.",
                              perturbation.empty() ? "on some draws" : "with " + perturbation,
                              trial.Worst().error, trial.Worst().magnitude),
       .perturbation = perturbation,
       .measurements = MeasurementsOf(trial.Worst())});
}

void NoteOverflow(Study& study, const std::string& perturbation) {
  study.report.Add({.rule = "approximation",
                    .detector = "overflow",
                    .message = fmt::format("It overflows far from the task's magnitudes, with {}.",
                                           perturbation),
                    .subject = "overflow",
                    .perturbation = perturbation});
}

}  // namespace scrutineer::dynamic
