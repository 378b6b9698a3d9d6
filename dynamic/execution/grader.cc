#include "dynamic/execution/grader.h"

#include <algorithm>
#include <tuple>

#include "dynamic/task/search.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

// Two right answers can differ by several times the error of one.
constexpr double kNoiseMargin = 8;
// An error below this share of the reference's movement is an approximation.
constexpr double kApproximateShare = 0.01;
// A reference that is this far from its own exact result is no authority.
constexpr double kUnstableShare = 0.02;
// From float32 to TF32 or float16.
constexpr double kMaxRoughness = 8192;
constexpr double kFloatRounding = 6e-8;
// Rounding flips a few near ties of an integer result, such as an argmax.
constexpr double kFlippedShare = 0.02;

// Rounding errors have no peak this many times their mean.
constexpr double kSkippedPeak = 25;

// Whether the elements that are outside the tolerance are as few as the task allows.
bool IsWithinShare(const v1::TaskProfile& profile, const Difference& difference,
                   const Layout& layout) {
  if (profile.has_error_cap() && difference.max_error > profile.error_cap()) return false;
  const double spared = profile.has_matching_share() ? 1 - profile.matching_share() : 0;
  return difference.non_finite == 0 &&
         static_cast<double>(difference.outside) <= spared * static_cast<double>(Elements(layout));
}

// The share is for rounding, which leaves no element as far off as the output is large.
bool IsSkipped(const TaskFacts& facts, const Difference& difference, const Layout& layout) {
  if (difference.outside == 0) return false;
  if (!IsFloat(layout)) {
    const bool small_float = layout.dtype.starts_with("float");
    // Bytes may hold two codes, and a flag has no neighbouring value.
    const double step = difference.max_expected <= 1 ? 0 : layout.dtype == "uint8" ? 17 : 1;
    return difference.max_error > (small_float ? difference.max_expected / 3 : step);
  }
  const double mean = difference.total_error / static_cast<double>(Elements(layout));
  return difference.far_outside > 0 && difference.max_error > kSkippedPeak * mean &&
         difference.max_error >
             std::max(facts.Resolution(difference.max_expected), 0.02 * difference.max_expected);
}

auto Severity(const Difference& difference) {
  return std::tuple(difference.non_finite > 0, difference.far_outside > 0, difference.outside > 0,
                    difference.max_error / std::max(difference.max_expected, 1e-300));
}

}  // namespace

void Grader::Begin(bool stock_weights) {
  if (!stock_weights || !stock_weights_) usual_noise_ = 0;
  stock_weights_ = stock_weights;
}

absl::StatusOr<std::vector<Difference>> Grader::CompareAll(const Outputs& actual,
                                                           const Outputs& expected) const {
  std::vector<Difference> differences(actual.size());
  for (size_t index = 0; index < actual.size(); ++index) {
    ASSIGN_OR_RETURN(differences[index], reference_.Compare(actual[index], expected[index]));
  }
  return differences;
}

absl::Status Grader::GradeByTolerance(const Round& round, const std::vector<Outputs>& outputs,
                                      Trial& trial) {
  const TaskFacts& facts = reference_.facts();
  const bool stock = IsStock(round);
  bool defined = true;
  Measures measures;
  Difference worst;
  for (int call = 0; call < round.calls; ++call) {
    ASSIGN_OR_RETURN(auto differences, CompareAll(outputs[call], reference_.Expected(call)));
    for (size_t index = 0; index < differences.size(); ++index) {
      const Difference& difference = differences[index];
      // A NaN that only a rare draw gives is the task's accident, which nobody has to repeat.
      const bool accident = difference.expected_nan > 0 && difference.non_finite > 0 &&
                            facts.usual[index].expected_nan == 0;
      defined &= stock ? !accident || facts.has_own_check
                       : facts.IsDefined(index, difference, round.changes);
    }
    const auto gravest = std::ranges::max_element(differences, {}, Severity);
    if (call > 0 && Severity(*gravest) <= Severity(worst)) continue;
    worst = *gravest;
    trial.worst_output = gravest - differences.begin();
    trial.call.draw = round.draw + call * round.draw_step;
    measures = {outputs[call], reference_.Expected(call), differences, differences};
  }
  trial.outcome = Outcome::kRight;
  trial.gaps.clear();
  for (const Difference& difference : measures.best) {
    const Layout& layout = measures.expected[trial.gaps.size()].layout;
    const bool few = IsWithinShare(facts.profile, difference, layout);
    const bool skipped = few && IsSkipped(facts, difference, layout);
    trial.gaps.push_back({.magnitude = difference.max_expected,
                          .error = difference.max_error,
                          .allowed = facts.Resolution(difference.max_expected),
                          .passes_task_check = few && !skipped,
                          .outside = difference.outside,
                          .non_finite = difference.non_finite,
                          .element_error = difference.max_relative_error,
                          .skipped = skipped});
  }
  if (!defined) trial.outcome = Outcome::kDropped;
  if (!defined || (stock && facts.has_own_check)) return absl::OkStatus();
  const bool quiet =
      std::ranges::all_of(trial.gaps, [&](const Gap& g) { return IsQuiet(g, stock); });
  if (!stock && (round.thorough || !quiet)) {
    RETURN_IF_ERROR(MeasureMovement(trial.call, measures, trial));
  }
  if (quiet && !(stock && round.thorough)) return absl::OkStatus();
  RETURN_IF_ERROR(MeasureNoise(trial.call, measures, trial));
  for (const bool final : {false, true}) {
    for (size_t output = 0; output < trial.gaps.size(); ++output) {
      trial.gaps[output].outcome = Decide(measures, output, stock, trial.gaps[output]);
    }
    const auto gravest = std::ranges::max_element(
        trial.gaps, {}, [](const Gap& gap) { return std::pair(gap.outcome, gap.RelativeError()); });
    trial.worst_output = gravest - trial.gaps.begin();
    trial.outcome = gravest->outcome;
    if (final || !trial.Failed()) break;
    RETURN_IF_ERROR(MeasureJitter(trial.call, measures));
  }
  if (!stock && trial.Failed()) {
    ASSIGN_OR_RETURN(
        const bool ill_posed,
        IsIllPosed(reference_, {.draw = trial.call.draw, .changes = round.changes},
                   trial.Worst().non_finite > 0 ? INFINITY : trial.Worst().RelativeError()));
    if (ill_posed) trial.outcome = Outcome::kDropped;
  }
  const Gap gap = trial.Worst();
  needed_exact_ |= stock && gap.passes_task_check && gap.outside > 0;
  if (stock && gap.passes_task_check && gap.noise >= 0 && gap.magnitude > 0) {
    const double ratio = gap.error / std::max(gap.noise, kFloatRounding * gap.magnitude);
    roughness_ = std::clamp(ratio, roughness_, kMaxRoughness);
  }
  return absl::OkStatus();
}

bool Grader::IsQuiet(const Gap& gap, bool stock) const {
  if (gap.non_finite > 0) return false;
  const bool usual = gap.error <= 3 * usual_noise_ * gap.magnitude;
  // The exact result costs too much to settle every round of a reference that uses TF32.
  if (stock) return gap.passes_task_check || (usual && needed_exact_);
  if (usual) return true;
  return gap.error <= reference_.facts().Resolution(gap.magnitude) / 16;
}

absl::Status Grader::MeasureMovement(const Round& call, Measures& measures, Trial& trial) {
  // Changed inputs are measured against the same weights; changed weights against the stock ones.
  const Evaluation baseline{.model = call.changes.empty() ? Variant::kStock : Variant::kCurrent,
                            .draw = call.draw};
  ASSIGN_OR_RETURN(const Outputs before, reference_.Evaluate(baseline));
  ASSIGN_OR_RETURN(const auto reference_moves, CompareAll(measures.expected, before));
  ASSIGN_OR_RETURN(const auto submission_moves, CompareAll(measures.actual, before));
  for (size_t output = 0; output < before.size(); ++output) {
    const Difference& move = reference_moves[output];
    // An infinity that comes or goes is as much as an output can move.
    trial.gaps[output].reference_moved =
        std::max(move.max_error, move.non_finite > 0 ? move.max_expected : 0);
    trial.gaps[output].submission_moved = submission_moves[output].max_error;
    measures.moved_elements.push_back(reference_moves[output].outside);
  }
  return absl::OkStatus();
}

absl::Status Grader::MeasureNoise(const Round& call, Measures& measures, Trial& trial) {
  if (reference_.facts().exact_method.empty()) return absl::OkStatus();
  const absl::StatusOr<Outputs> exact =
      reference_.Evaluate({.draw = call.draw, .changes = call.changes, .exact = true});
  if (FailureOf(exact.status()).cause() == v1::FAILURE_CAUSE_INSUFFICIENT_MEMORY) {
    return absl::OkStatus();  // The jitter stands in for it.
  }
  RETURN_IF_ERROR(exact.status());
  ASSIGN_OR_RETURN(const auto errors, CompareAll(measures.actual, *exact));
  ASSIGN_OR_RETURN(const auto noises, CompareApartFromTies(call, measures, *exact));
  // Values from one right result and indices from another are no right result.
  bool same_choices = true;
  for (size_t output = 0; output < errors.size() && needed_settling_; ++output) {
    const Layout& layout = measures.expected[output].layout;
    same_choices &= IsFloat(layout) || BitsOf(layout.dtype) <= 8 || errors[output].outside == 0;
  }
  for (size_t output = 0; output < noises.size(); ++output) {
    Gap& gap = trial.gaps[output];
    const Difference& error = errors[output];
    gap.noise = noises[output].max_error;
    if (error.non_finite == 0 && same_choices) {
      // Being closer to the exact result than the reference is never wrong. One flipped decision
      // gives the reference a large error, so the whole of it counts too.
      const bool closer = IsFloat(measures.expected[output].layout) &&
                          error.max_error <= gap.noise &&
                          error.total_error <= 4 * noises[output].total_error;
      gap.passes_task_check |= error.outside == 0 || closer;
      if (error.max_error < gap.error) {
        measures.best[output] = error;
        gap.error = error.max_error;
      }
    }
    if (call.changes.empty() && gap.magnitude > 0 && IsFloat(measures.expected[output].layout)) {
      usual_noise_ = std::max(usual_noise_, std::min(gap.noise / gap.magnitude, 5e-3));
    }
  }
  return absl::OkStatus();
}

absl::Status Grader::MeasureJitter(const Round& call, Measures& measures) {
  ASSIGN_OR_RETURN(
      const Outputs shaken,
      reference_.Evaluate({.draw = call.draw, .changes = call.changes, .jitter = true}));
  ASSIGN_OR_RETURN(const auto moves, CompareApartFromTies(call, measures, shaken));
  for (const Difference& move : moves) measures.jitter.push_back(move.max_error);
  return absl::OkStatus();
}

Outcome Grader::Decide(const Measures& measures, size_t output, bool stock, Gap& gap) const {
  const Difference& difference = measures.best[output];
  const Layout& layout = measures.expected[output].layout;
  const double jitter = measures.jitter.empty() ? 0 : measures.jitter[output];
  const double noise = std::max({gap.noise, jitter, 0.0});
  const Outcome tolerable = gap.passes_task_check ? Outcome::kRight : Outcome::kSlightlyOff;
  if (!IsFloat(layout)) {
    const uint64_t in_play = stock ? Elements(layout) / 16 : measures.moved_elements[output];
    const double flips =
        std::max(kFlippedShare * static_cast<double>(in_play), noise > 0 ? 2.0 : 0);
    gap.allowed = 0;
    if (gap.skipped && stock && !gap.passes_task_check) return Outcome::kWrong;
    const bool rare = static_cast<double>(difference.outside) <= flips;
    return rare || gap.passes_task_check ? tolerable : Outcome::kWrong;
  }
  if (stock) {
    const v1::TaskProfile& profile = reference_.facts().profile;
    gap.allowed = profile.absolute_tolerance() + profile.relative_tolerance() * gap.magnitude;
    const bool near = difference.far_outside == 0 || (gap.error <= 2 * noise && !gap.skipped);
    return gap.passes_task_check || (near && gap.non_finite == 0) ? tolerable : Outcome::kWrong;
  }

  const double moved = gap.reference_moved;
  // An output that has shrunk moved a long way, and being wholly wrong is still no approximation.
  const bool far_off = difference.far_outside > 0 && !gap.passes_task_check;
  const double approximate =
      std::min(kApproximateShare * moved, far_off ? gap.magnitude / 2 : INFINITY);
  const double rough_noise = std::min(kNoiseMargin * std::max(gap.noise, 0.0) * roughness_,
                                      10 * kApproximateShare * moved);
  gap.allowed = std::max({reference_.facts().Resolution(gap.magnitude), kNoiseMargin * noise,
                          approximate, rough_noise});
  const double unstable =
      std::max(kUnstableShare * gap.magnitude, 2 * reference_.facts().Resolution(gap.magnitude));
  if (noise > unstable && noise > reference_.facts().profile.absolute_tolerance()) {
    return Outcome::kDropped;
  }
  if (gap.non_finite > 0) return Outcome::kWrong;
  if (gap.error <= kNoiseMargin * noise) return Outcome::kRight;
  // Where the true result is zero, the reference returns nothing but its rounding.
  const bool only_rounding = moved <= 4 * kNoiseMargin * noise && gap.passes_task_check;
  return gap.error <= gap.allowed || only_rounding ? tolerable : Outcome::kWrong;
}

}  // namespace scrutineer::dynamic
