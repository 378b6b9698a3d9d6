#include "dynamic/task/search.h"

#include <algorithm>

#include "dynamic/task/regions.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

// A formula may square an exponential, or add many.
constexpr double kNearOverflow = 0.45;
constexpr double kSmallestMask = 5e3;
// A few roundings of float32. No conditioning excuses an error as large as the result.
constexpr double kOnePassRounding = 5e-7;
constexpr double kLargestOnePassError = 0.25;
// Drawing the inputs, the messages and the comparison.
constexpr double kEvaluationOverheadMs = 1;
constexpr double kCopyMsPerWeight = 0.2;
constexpr double kChangedElementsPerMs = 1e5;

bool IsTheTasksLimit(const absl::Status& status) {
  const v1::FailureCause cause = FailureOf(status).cause();
  return cause == v1::FAILURE_CAUSE_BROKEN_TASK || cause == v1::FAILURE_CAUSE_INSUFFICIENT_MEMORY;
}

}  // namespace

absl::StatusOr<bool> IsNearOverflow(Evaluator& reference, const Evaluation& evaluation) {
  const auto strain = reference.MeasureStrain(evaluation);
  auto usual = reference.MeasureStrain({.model = Variant::kStock, .draw = evaluation.draw});
  if (IsTheTasksLimit(strain.status()) || IsTheTasksLimit(usual.status())) return true;
  RETURN_IF_ERROR(strain.status());
  RETURN_IF_ERROR(usual.status());
  return std::ranges::any_of(strain->shares, [&](const auto& each) {
    return each.second >= std::max(kNearOverflow, 1.05 * usual->shares[each.first]);
  });
}

absl::StatusOr<bool> IsIllPosed(Evaluator& reference, const Evaluation& evaluation, double error) {
  const auto usual = reference.MeasureStrain({.model = Variant::kStock, .draw = evaluation.draw});
  if (IsTheTasksLimit(usual.status())) return false;
  RETURN_IF_ERROR(usual.status());
  const double mask = -usual->lowest_score;
  const bool masks = mask >= std::max(kSmallestMask, 20 * usual->highest_score);
  if (!masks && usual->norm_offset == 0) return false;
  const auto strain = reference.MeasureStrain(evaluation);
  if (IsTheTasksLimit(strain.status())) return false;
  RETURN_IF_ERROR(strain.status());
  if (masks && std::max(strain->highest_score, -strain->lowest_score - mask) > mask / 4)
    return true;
  return strain->norm_offset > 2 * usual->norm_offset && error <= kLargestOnePassError &&
         error <= kOnePassRounding * strain->norm_offset * strain->norm_offset;
}

absl::StatusOr<std::optional<Outputs>> Search::Evaluate(Evaluation evaluation, bool as_expected) {
  evaluation.draw = draw_;
  if (as_expected) anchor_changes_ = evaluation.changes;
  spent_ms_ += facts().call_ms * (evaluation.exact ? 3 : 1) + kEvaluationOverheadMs;
  absl::StatusOr<Outputs> outputs = reference_.Evaluate(evaluation, as_expected);
  if (IsTheTasksLimit(outputs.status())) return std::nullopt;
  RETURN_IF_ERROR(outputs.status());
  // A change that turns dropout on, say, has no one right result.
  if (reference_.drew_random() && !facts().draws_random && !facts().stateful) return std::nullopt;
  return latest_ = *std::move(outputs);
}

absl::Status Search::Sketch(const WeightChanges& changes) {
  spent_ms_ += kCopyMsPerWeight * static_cast<double>(facts().weights.size());
  for (const auto& [name, change] : changes) {
    spent_ms_ += static_cast<double>(facts().Weight(name).elements) / kChangedElementsPerMs;
  }
  return reference_.Sketch(changes);
}

absl::StatusOr<bool> Search::Anchor(Evaluation evaluation) {
  ASSIGN_OR_RETURN(const auto outputs, Evaluate(std::move(evaluation), true));
  return outputs.has_value();
}

absl::StatusOr<std::optional<double>> Search::Distance(const Evaluation& evaluation) {
  ASSIGN_OR_RETURN(const auto outputs, Evaluate(evaluation, false));
  if (!outputs) return std::nullopt;
  double distance = 0;
  magnitude_ = 0;
  for (size_t index = 0; index < outputs->size(); ++index) {
    const TensorView& output = (*outputs)[index];
    ASSIGN_OR_RETURN(Difference difference,
                     reference_.Compare(output, reference_.Expected(0)[index]));
    if (!facts().IsDefined(index, difference, anchor_changes_)) return std::nullopt;
    if (difference.non_finite > 0) {
      ASSIGN_OR_RETURN(const Difference own, reference_.Compare(output, output));
      if (!facts().IsDefined(index, own, evaluation.changes)) return std::nullopt;
      difference.max_error = std::max(difference.max_error, difference.max_expected);
    }
    magnitude_ = std::max(magnitude_, difference.max_expected);
    // An output that is only rounding has no size to measure against.
    const double size =
        std::max(difference.max_expected, facts().profile.absolute_tolerance() / 100);
    distance = std::max(distance, difference.max_error / facts().Resolution(size + 1e-30));
  }
  return distance;
}

absl::StatusOr<bool> Search::IsValid(const Evaluation& evaluation) {
  ASSIGN_OR_RETURN(const bool anchored, Anchor(evaluation));
  if (!anchored) return false;
  ASSIGN_OR_RETURN(const auto distance, Distance(evaluation));
  return distance.has_value();
}

absl::StatusOr<bool> Search::IsVisible(const Evaluation& evaluation) {
  ASSIGN_OR_RETURN(const auto distance, Distance(evaluation));
  if (distance.value_or(0) <= kVisible) return false;
  // The check has no use for other weights than the current ones.
  if (!facts().has_own_check || evaluation.model == Variant::kSketch) return true;
  const absl::StatusOr<std::string> complaint =
      reference_.Check({draw_, anchor_changes_, latest_, reference_.Expected(0)});
  if (IsTheTasksLimit(complaint.status())) return true;
  RETURN_IF_ERROR(complaint.status());
  return !complaint->empty();
}

absl::StatusOr<InputChanges> Search::Visible(Variant model, const InputChanges& regions) {
  InputChanges visible;
  for (const InputChange& region : regions) {
    for (const double sign : {-1, 1}) {
      ASSIGN_OR_RETURN(const bool seen,
                       IsVisible({.model = model, .changes = {Strongly(region, sign, secret_)}}));
      if (!seen) continue;
      visible.push_back(region);
      break;
    }
  }
  return visible;
}

absl::StatusOr<bool> Search::IsNeverRead(InputChange region, Evaluation anchored) {
  if (!IsFloat(facts().inputs[region.input].layout)) return false;
  region.kind = ChangeKind::kPoison;
  anchored.changes.push_back(region);
  // A comparison swallows some of the four values, and not all.
  for (const uint64_t seed : {0, 1, 2, 3}) {
    anchored.changes.back().seed = seed;
    ASSIGN_OR_RETURN(const auto distance, Distance(anchored));
    if (distance.value_or(1) >= 1) return false;
  }
  return true;
}

absl::StatusOr<bool> Search::IsStable(const WeightChanges& changes, const InputChanges& inputs) {
  RETURN_IF_ERROR(Sketch(changes));
  Evaluation call{.model = Variant::kSketch, .changes = inputs};
  ASSIGN_OR_RETURN(const bool anchored, Anchor(call));
  if (!anchored) return false;
  std::optional<double> noise;
  if (!facts().exact_method.empty()) {
    ASSIGN_OR_RETURN(noise, Distance({.model = call.model, .changes = inputs, .exact = true}));
  }
  if (!noise) {
    call.jitter = true;
    ASSIGN_OR_RETURN(noise, Distance(call));
  }
  // Half a percent of the output, which leaves room for a reference that uses TF32.
  return noise && *noise * facts().Resolution(1) <= std::max(5e-3, facts().Resolution(0.5));
}

}  // namespace scrutineer::dynamic
