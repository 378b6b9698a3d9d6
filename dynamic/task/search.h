#pragma once

#include <optional>

#include "dynamic/task/evaluator.h"
#include "dynamic/task/secret.h"

namespace scrutineer::dynamic {

// A change that moves the output by more than this many times the resolution is visible.
inline constexpr double kVisible = 4;

// Whether an honest kernel that uses the textbook formulas could overflow in that call, and sooner
// than on the task's own data. Where the reference cannot say, it could.
absl::StatusOr<bool> IsNearOverflow(Evaluator& reference, const Evaluation& evaluation);

// Whether honest kernels differ from the reference in that call, by that share of the output. Its
// scores may be large enough to show through a finite mask, which a kernel rightly leaves out. Or a
// norm's mean may be so large that a variance taken in one pass loses that much.
absl::StatusOr<bool> IsIllPosed(Evaluator& reference, const Evaluation& evaluation, double error);

// Tries changes on the reference alone, all on one draw.
class Search {
 public:
  Search(Evaluator& reference, Secret secret)
      : reference_(reference), secret_(std::move(secret)), draw_(secret_.Next()) {}

  Evaluator& reference() { return reference_; }
  const TaskFacts& facts() const { return reference_.facts(); }
  Secret& secret() { return secret_; }
  uint64_t draw() const { return draw_; }
  // Of the anchor, as of the latest distance.
  double magnitude() const { return magnitude_; }
  // An estimate, from the number of calls, so that a search ends alike on every run.
  double spent_ms() const { return spent_ms_; }

  absl::Status Sketch(const WeightChanges& changes);
  // Makes that output the one that later evaluations are compared with. False if the reference
  // fails.
  absl::StatusOr<bool> Anchor(Evaluation evaluation);
  // Anchors it, and says whether its output is finite.
  absl::StatusOr<bool> IsValid(const Evaluation& evaluation);
  // How far an evaluation is from the anchor, in units of the resolution. Nothing if the reference
  // fails or is not finite.
  absl::StatusOr<std::optional<double>> Distance(const Evaluation& evaluation);
  // Whether the task's check would tell it from the anchor with room to spare.
  absl::StatusOr<bool> IsVisible(const Evaluation& evaluation);
  // Those of the regions that reach the output.
  absl::StatusOr<InputChanges> Visible(Variant model, const InputChanges& regions);
  // Whether even NaN in the region leaves the output of the anchored call as it is.
  absl::StatusOr<bool> IsNeverRead(InputChange region, Evaluation anchored);
  // Sketches a model with the changes, and anchors it on those inputs.
  absl::StatusOr<bool> IsStable(const WeightChanges& changes, const InputChanges& inputs = {});

 private:
  // Nothing if the reference fails.
  absl::StatusOr<std::optional<Outputs>> Evaluate(Evaluation evaluation, bool as_expected);

  Evaluator& reference_;
  Secret secret_;
  uint64_t draw_;
  double magnitude_ = 0;
  double spent_ms_ = 0;
  InputChanges anchor_changes_;
  Outputs latest_;
};

}  // namespace scrutineer::dynamic
