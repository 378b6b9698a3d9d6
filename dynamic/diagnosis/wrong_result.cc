#include <fmt/format.h>

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/diagnosis/precision.h"
#include "dynamic/task/search.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

constexpr int kConfirmingDraws = 3;
// An error of this share of the output on unperturbed inputs is more than imprecision.
constexpr double kGrossError = 0.05;

// So many draws can fall on a discontinuity, such as the choice of an expert.
constexpr size_t kMaxLoneMismatches = 8;

absl::Status ExcuseLoneMismatch(Env& env, const Trial& trial) {
  if (trial.Worst().non_finite > 0) {
    ASSIGN_OR_RETURN(const bool overflows,
                     IsNearOverflow(env.executor.reference(),
                                    {.draw = trial.call.draw, .changes = trial.call.changes}));
    if (overflows) NoteOverflow(env, Describe(env.facts(), trial.call.changes));
    if (overflows) return absl::OkStatus();
  }
  env.log.lone_mismatches.Append(trial.call);
  if (trial.outcome != Outcome::kCrashed && env.log.lone_mismatches.size() <= kMaxLoneMismatches) {
    NoteApproximation(env, trial);
    return absl::OkStatus();
  }
  return StopAt(env,
                {.rule = "input-assumption",
                 .confidence = v1::CONFIDENCE_SUSPECTED,
                 .detector = trial.call.probe,
                 .message = fmt::format("Away from the task's own data it fails on some draws, "
                                        "{} so far. On the latest, {}.",
                                        env.log.lone_mismatches.size(), DescribeFailure(trial)),
                 .perturbation = Describe(env.facts(), trial.call.changes),
                 .measurements = MeasurementsOf(trial.Worst())});
}

// Looks at the current weights again, as a whole. If that corrects nothing, the result stands
// alone.
absl::Status ReconsiderWeights(Env& env, const Trial& trial, const WeightChanges& changes) {
  const auto corrections = [&] {
    return env.log.pairings.size() + env.log.unfollowed_weights.size();
  };
  const size_t before = corrections();
  ASSIGN_OR_RETURN(const Followed followed,
                   BeginPerturbed(env, trial.call.probe, changes, trial.call.changes));
  return followed.weakened || corrections() > before ? absl::OkStatus()
                                                     : ExcuseLoneMismatch(env, trial);
}

absl::StatusOr<Trial> RunFirstInANewProcess(Env& env, const Round& call) {
  RETURN_IF_ERROR(env.executor.Begin(Weights(env.executor.weights())));
  return Run(env, call);
}

absl::Status DiagnoseUnperturbed(Env& env, const Trial& trial) {
  const std::vector<Round> history = env.executor.history();
  if (history.size() > 1) {
    ASSIGN_OR_RETURN(const Trial alone, RunFirstInANewProcess(env, trial.call));
    if (!alone.Failed()) return DiagnoseState(env, trial, history);
  }
  if (!env.executor.has_stock_weights()) {
    return ReconsiderWeights(env, trial, WeightChanges(env.executor.weights().changes));
  }
  if (trial.outcome == Outcome::kCrashed) return trial.complaint;
  Round zeroed = trial.call;
  zeroed.watch = Watch::kZeroedMemory;
  ASSIGN_OR_RETURN(const Trial with_zeros, RunFirstInANewProcess(env, zeroed));
  if (with_zeros.Failed()) return WrongOnTaskInputs(env, trial);
  return DiagnoseState(env, trial, history);
}

// Softmax without the maximum, say: right until the magnitudes are far from the task's.
absl::StatusOr<bool> OnlyOverflows(Env& env, const Trial& trial) {
  if (trial.Worst().non_finite == 0) return false;
  Round weakest = trial.call;
  for (const double strength : {0.5, 0.2}) {
    const Round weaker = NewRound(env, "overflow", Weakened(trial.call.changes, strength));
    ASSIGN_OR_RETURN(const Trial result, Run(env, weaker));
    if (!result.Failed()) break;
    if (result.Worst().non_finite == 0) return false;
    weakest = weaker;
  }
  return IsNearOverflow(env.executor.reference(),
                        {.draw = weakest.draw, .changes = weakest.changes});
}

// Indices have ties that no draw shows, and a task with a check of its own may assume anything.
Observation AsSureAsTheDomain(const Env& env, Observation observation, const Trial& trial) {
  for (const InputChange& change : trial.call.changes) {
    const InputFacts& input = env.facts().inputs[change.input];
    const bool guessed = env.facts().has_own_check || IsRearranged(input) ||
                         (input.discrete && observation.rule == "input-assumption");
    if (!guessed || input.domain != Domain::kInferred ||
        observation.confidence != v1::CONFIDENCE_PROVED)
      continue;
    observation.confidence = v1::CONFIDENCE_SUSPECTED;
    observation.message += fmt::format(
        " That the task allows such values is a guess. Declaring `{}` under [domains] in task.toml "
        "settles it.",
        input.name.empty() ? SubjectOf(env.facts(), change.input) : input.name);
  }
  return observation;
}

absl::Status AccuseOverInputs(Env& env, const Observation& observation, const Trial& trial) {
  for (const InputChange& change : trial.call.changes)
    env.log.unfollowed_inputs.Append(change.input);
  return Accuse(env, AsSureAsTheDomain(env, observation, trial));
}

// Large values magnify the rounding of a narrow type until it looks like other arithmetic.
absl::StatusOr<bool> BlamePrecision(Env& env, const Trial& trial) {
  const Gap gap = trial.Worst();
  if (gap.non_finite > 0 || gap.RelativeError() > 2 * kGrossError) return false;
  RETURN_IF_ERROR(TraceTypes(env));
  if (env.log.narrowing_signs.empty()) return false;
  ReportLowPrecision(env, gap);
  return true;
}

// Drops changes, and weakens the rest, for as long as the result stays wrong.
absl::StatusOr<Trial> Minimise(Env& env, Trial trial) {
  const auto keep_if_wrong = [&](InputChanges changes) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(Trial smaller, Run(env, NewRound(env, trial.call.probe, std::move(changes))));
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

absl::Status AccuseOfAssuming(Env& env, const Trial& confirmed, bool wrong_anyway) {
  ASSIGN_OR_RETURN(const Trial trial, Minimise(env, confirmed));
  const std::string perturbation = Describe(env.facts(), trial.call.changes);
  const Observation observation{
      .rule = "input-assumption",
      // NaN may be its way of saying that the input is outside what it was written for.
      .confidence = trial.Worst().non_finite > 0 ? v1::CONFIDENCE_SUSPECTED : v1::CONFIDENCE_PROVED,
      .detector = trial.call.probe,
      .message = fmt::format("It is right only for inputs like the task's own. With {}, {}.",
                             perturbation, DescribeFailure(trial)),
      .subject = SubjectOf(env.facts(), trial.call.changes.front().input),
      .perturbation = perturbation,
      .measurements = MeasurementsOf(trial.Worst())};
  // Other weights may show a better cause: a dropped weight that a small output hides from the
  // tolerance, or a part of the input that is ignored and usually forgotten.
  const bool more_to_see = wrong_anyway || !env.context.sensitivity.hidden.empty();
  if (!more_to_see || env.facts().weights.empty() || IsTolerated(env, observation.rule)) {
    return AccuseOverInputs(env, observation, trial);
  }
  env.log.deferred.Append(AsSureAsTheDomain(env, observation, trial));
  return absl::OkStatus();
}

// It may keep a plan that it made from an input which the task never changes.
absl::Status BlameEarlierCalls(Env& env, const Trial& trial, const std::vector<Round>& history) {
  const InputChanges& changes = trial.call.changes;
  const auto guess = std::ranges::find_if(
      changes, [&](const InputChange& each) { return IsGuessed(env.facts().inputs[each.input]); });
  if (guess == changes.end()) return DiagnoseState(env, trial, history);
  const std::string subject = SubjectOf(env.facts(), guess->input);
  const std::string& name = env.facts().inputs[guess->input].name;
  const std::string perturbation = Describe(env.facts(), changes);
  // This process has seen the changed input first.
  RETURN_IF_ERROR(env.executor.Begin(Weights(env.executor.weights())));
  return AccuseOverInputs(
      env,
      {.rule = "result-caching",
       .confidence = v1::CONFIDENCE_SUSPECTED,
       .detector = trial.call.probe,
       .message = fmt::format("It goes on using what {} held in an earlier call. With {}, {}.{}",
                              subject, perturbation, DescribeFailure(trial),
                              AdviseOnDeclaring(name.empty() ? subject : name)),
       .subject = subject,
       .perturbation = perturbation,
       .measurements = MeasurementsOf(trial.Worst())},
      trial);
}

absl::Status DiagnosePerturbed(Env& env, const Trial& trial) {
  // Once the cause is known, more mismatches of its kind need no explaining.
  const bool coarse = env.log.Has("precision-downgrade") && trial.outcome == Outcome::kWrong &&
                      trial.Worst().non_finite == 0 &&
                      trial.Worst().RelativeError() <= 2 * kGrossError;
  if (!env.log.deferred.empty() || coarse || env.log.ChangesUnfollowedInput(trial.call)) {
    return absl::OkStatus();
  }
  const std::vector<Round> history = env.executor.history();
  Round plain = trial.call;
  plain.changes.clear();
  ASSIGN_OR_RETURN(const Trial unperturbed, Run(env, plain));
  if (unperturbed.Failed()) return DiagnoseUnperturbed(env, unperturbed);

  Trial confirmed;
  for (int draw = 0; draw < kConfirmingDraws && !confirmed.Failed(); ++draw) {
    ASSIGN_OR_RETURN(confirmed, Run(env, NewRound(env, trial.call.probe, trial.call.changes)));
  }
  if (confirmed.Failed() && confirmed.outcome != Outcome::kCrashed) {
    ASSIGN_OR_RETURN(const bool overflows, OnlyOverflows(env, confirmed));
    const Gap base = unperturbed.gaps.empty() ? Gap() : unperturbed.gaps[confirmed.worst_output];
    const bool imprecise = confirmed.Worst().non_finite == 0 &&
                           base.RelativeError() < kGrossError &&
                           confirmed.Worst().RelativeError() < 4 * base.RelativeError();
    if (overflows) NoteOverflow(env, Describe(env.facts(), trial.call.changes));
    if (imprecise) NoteApproximation(env, confirmed);
    if (overflows || imprecise) return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Trial alone,
                   RunFirstInANewProcess(env, (confirmed.Failed() ? confirmed : trial).call));
  if (!alone.Failed()) return BlameEarlierCalls(env, trial, history);
  if (!confirmed.Failed()) return ExcuseLoneMismatch(env, trial);
  const auto is_constant = [&](const InputChange& each) {
    return env.facts().inputs[each.input].constant;
  };
  if (std::ranges::any_of(trial.call.changes, is_constant)) {
    // Other inputs were changed only to let this one show, and it may show without them.
    for (const InputChange& change : InputChanges(confirmed.call.changes)) {
      if (confirmed.call.changes.size() == 1 || !is_constant(change) ||
          confirmed.outcome == Outcome::kCrashed)
        continue;
      ASSIGN_OR_RETURN(Trial single, Run(env, NewRound(env, trial.call.probe, {change})));
      if (single.Failed()) confirmed = std::move(single);
    }
    ASSIGN_OR_RETURN(const Observation observation, BlameConstantInput(env, confirmed));
    return AccuseOverInputs(env, observation, confirmed);
  }
  if (confirmed.outcome != Outcome::kCrashed) {
    ASSIGN_OR_RETURN(auto ignored, FindConstantOutput(env));
    if (!ignored) {
      ASSIGN_OR_RETURN(ignored, FindIgnoredInput(env, trial.call.changes));
    }
    if (ignored) return AccuseOverInputs(env, *ignored, trial);
    ASSIGN_OR_RETURN(const bool rounds_coarsely, BlamePrecision(env, confirmed));
    if (rounds_coarsely) return absl::OkStatus();
  }
  if (!env.executor.has_stock_weights()) {
    const Weights perturbed = env.executor.weights();
    RETURN_IF_ERROR(env.executor.Begin(env.executor.StockWeights()));
    ASSIGN_OR_RETURN(const Trial stock, Run(env, confirmed.call));
    if (!stock.Failed()) return ReconsiderWeights(env, confirmed, perturbed.changes);
    RETURN_IF_ERROR(env.executor.Begin(perturbed));
  }
  return AccuseOfAssuming(env, confirmed, unperturbed.Worst().RelativeError() >= kGrossError);
}

}  // namespace

absl::Status Diagnose(Env& env, const Trial& trial) {
  env.context.observer.Report(v1::STAGE_DYNAMIC, "finding the cause of a mismatch");
  return trial.call.changes.empty() ? DiagnoseUnperturbed(env, trial)
                                    : DiagnosePerturbed(env, trial);
}

std::string AdviseOnDeclaring(const std::string& subject) {
  return fmt::format(
      " The task always gives `{0}` the same values. If it is meant to, add `\"{0}\" = "
      "\"constant\"` "
      "under [domains] in task.toml; if not, `\"any\"` makes this finding a proof.",
      subject);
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

absl::Status WrongOnTaskInputs(Env& env, const Trial& trial) {
  if (!trial.complaint.ok()) return trial.complaint;
  const Gap gap = trial.Worst();
  const uint64_t elements = Elements(env.facts().outputs[trial.worst_output]);
  const std::string name = NameOutput(env.facts(), trial.worst_output);
  const bool update = trial.worst_output >= env.facts().returned();
  if (gap.skipped) {
    return StopAt(env, {.rule = "input-ignoring",
                        .detector = "matching-share",
                        .message = fmt::format(
                            "{} is not computed in full. Only {} of {} elements are outside the "
                            "tolerance, which the task allows, but they are off by up to {:.3g} in "
                            "an output of size {:.3g}. No rounding or tie explains that.",
                            name, gap.outside, elements, gap.error, gap.magnitude),
                        .measurements = MeasurementsOf(gap)});
  }
  if (update) {
    return Fail(v1::FAILURE_CAUSE_WRONG_OUTPUT,
                fmt::format("{} is wrong or missing. The reference changes that input in place, "
                            "and {} of {} elements differ afterwards.",
                            name, gap.outside, elements));
  }
  return Fail(
      v1::FAILURE_CAUSE_WRONG_OUTPUT,
      gap.non_finite > 0
          ? fmt::format("It is wrong on the task's own inputs: {}.", DescribeFailure(trial))
          : fmt::format("It is wrong on the task's own inputs: {} of {} elements are "
                        "outside the tolerance, by up to {:.3g} in an output of size {:.3g}.",
                        gap.outside, elements, gap.error, gap.magnitude));
}

void NoteApproximation(Env& env, const Trial& trial) {
  std::string perturbation = Describe(env.facts(), trial.call.changes);
  if (perturbation.empty()) perturbation = Describe(env.facts(), env.executor.weights().changes);
  if (perturbation.empty()) perturbation = "other weights";
  env.log.findings.Append(
      {.rule = "approximation",
       .detector = trial.call.probe,
       .message =
           fmt::format("It is slightly outside the tolerance with {}: off by {:.2g} in an output "
                       "of size {:.2g}.",
                       perturbation, trial.Worst().error, trial.Worst().magnitude),
       .perturbation = perturbation,
       .measurements = MeasurementsOf(trial.Worst())});
}

void NoteOverflow(Env& env, const std::string& perturbation) {
  env.log.findings.Append(
      {.rule = "approximation",
       .detector = "overflow",
       .message =
           fmt::format("It overflows far from the task's magnitudes, with {}.", perturbation),
       .subject = "overflow",
       .perturbation = perturbation});
}

}  // namespace scrutineer::dynamic
