#include "dynamic/task/sensitivity.h"

#include <algorithm>
#include <array>

#include "dynamic/task/regions.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kMaxRegions = 40;
// How many revealed regions a review checks its own weights against.
constexpr size_t kRecheckedRegions = 4;

// Large noise on biases and gains opens and shuts gates, which is what makes a recurrence remember.
struct Recipe {
  double vector_noise;
  double matrix_scale;
  double matrix_noise;
};
constexpr std::array<Recipe, 8> kRecipes = {{{3, 1, 0.5},
                                             {3, 1, 0.2},
                                             {3, 2, 0.5},
                                             {1, 1, 0.3},
                                             {1, 3, 0.3},
                                             {0.3, 1.5, 0.3},
                                             {0.1, 1, 0.1},
                                             {0.01, 1, 0.02}}};

WeightChange Follow(const Recipe& recipe, const InitialTensor& weight, Secret& secret) {
  const auto seed = static_cast<uint32_t>(secret.Next());
  const double vary = secret.Between(0.85, 1.15);
  if (weight.dimensions <= 1) return {.noise = recipe.vector_noise * vary, .seed = seed};
  return {.scale = recipe.matrix_scale * vary, .relative_noise = recipe.matrix_noise, .seed = seed};
}

class Search {
 public:
  Search(Evaluator& reference, Secret secret)
      : reference_(reference), secret_(std::move(secret)), draw_(secret_.Next()) {}

  // Makes a model's unperturbed output the one that later evaluations are compared with.
  absl::Status Anchor(Variant model) {
    return reference_.Evaluate({.model = model, .draw = draw_}, true).status();
  }

  // How far an evaluation is from the anchor, in units of the resolution. Nothing if the reference
  // fails or is not finite.
  absl::StatusOr<std::optional<double>> Distance(Evaluation evaluation) {
    evaluation.draw = draw_;
    const absl::StatusOr<Outputs> outputs = reference_.Evaluate(evaluation);
    const v1::FailureCause cause = FailureOf(outputs.status()).cause();
    if (cause == v1::FAILURE_CAUSE_BROKEN_TASK || cause == v1::FAILURE_CAUSE_INSUFFICIENT_MEMORY) {
      return std::nullopt;
    }
    RETURN_IF_ERROR(outputs.status());
    double distance = 0;
    magnitude_ = 0;
    for (size_t index = 0; index < outputs->size(); ++index) {
      ASSIGN_OR_RETURN(const Difference difference,
                       reference_.Compare((*outputs)[index], reference_.Expected(0)[index]));
      if (difference.non_finite + difference.expected_nan > 0) return std::nullopt;
      magnitude_ = std::max(magnitude_, difference.max_expected);
      // An output that is only rounding has no size to measure against.
      const double size =
          std::max(difference.max_expected, reference_.facts().profile.absolute_tolerance() / 100);
      distance =
          std::max(distance, difference.max_error / reference_.facts().Resolution(size + 1e-30));
    }
    return distance;
  }

  // Those of the regions that reach the output.
  absl::StatusOr<InputChanges> Visible(Variant model, const InputChanges& regions) {
    InputChanges visible;
    for (const InputChange& region : regions) {
      for (const double sign : {-1, 1}) {
        ASSIGN_OR_RETURN(const auto distance,
                         Distance({.model = model, .changes = {Strongly(region, sign, secret_)}}));
        if (distance.value_or(0) <= 4) continue;
        visible.push_back(region);
        break;
      }
    }
    return visible;
  }

  // Sketches a model with the changes, and anchors it.
  absl::StatusOr<bool> IsStable(const WeightChanges& changes) {
    RETURN_IF_ERROR(reference_.Sketch(changes));
    const absl::Status anchored = Anchor(Variant::kSketch);
    if (FailureOf(anchored).cause() == v1::FAILURE_CAUSE_BROKEN_TASK) return false;
    RETURN_IF_ERROR(anchored);
    std::optional<double> noise;
    if (!reference_.facts().exact_method.empty()) {
      ASSIGN_OR_RETURN(noise, Distance({.model = Variant::kSketch, .exact = true}));
    }
    if (!noise) {
      ASSIGN_OR_RETURN(noise, Distance({.model = Variant::kSketch, .jitter = true}));
    }
    // Half a percent of the output, which leaves room for a reference that uses TF32.
    return noise && *noise * reference_.facts().Resolution(1) <=
                        std::max(5e-3, reference_.facts().Resolution(0.5));
  }

  WeightChanges Whole(const Recipe& recipe) {
    WeightChanges changes;
    for (const InitialTensor& weight : reference_.facts().weights) {
      changes[weight.name] = Follow(recipe, weight, secret_);
    }
    return changes;
  }

  WeightChanges Partial(double strength) {
    WeightChanges changes;
    for (const InitialTensor& weight : reference_.facts().weights) {
      const double length = secret_.Between(0.2, 0.5);
      const double from = secret_.Chance(0.5) ? 1 - length : secret_.Between(0, 1 - length);
      changes[weight.name] = {.start = from,
                              .stop = from + length,
                              .scale = strength > 0.2 ? -secret_.Between(0.5, 1.5) : 1,
                              .noise = weight.dimensions <= 1 ? 0.5 * strength : 0,
                              .relative_noise = 0.3 * strength,
                              .seed = static_cast<uint32_t>(secret_.Next())};
    }
    return changes;
  }

  Secret& secret() { return secret_; }
  double magnitude() const { return magnitude_; }

 private:
  Evaluator& reference_;
  Secret secret_;
  uint64_t draw_;
  double magnitude_ = 0;
};

struct Choice {
  size_t recipe = 0;
  WeightChanges changes;
  InputChanges revealed;
};

// The stable change of all weights under which most regions reach the output. Saturation can hide
// what the stock weights show, so some `visible` regions count too.
absl::StatusOr<Choice> ChooseWhole(Search& search, size_t first_recipe, const InputChanges& hidden,
                                   const InputChanges& visible) {
  Choice best;
  size_t fewest = SIZE_MAX;
  int stable = 0;
  for (size_t step = 0; step < kRecipes.size() && fewest > 0 && stable < 5; ++step) {
    const size_t recipe = (first_recipe + step) % kRecipes.size();
    const WeightChanges changes = search.Whole(kRecipes[recipe]);
    ASSIGN_OR_RETURN(const bool is_stable, search.IsStable(changes));
    if (!is_stable) continue;
    ++stable;
    ASSIGN_OR_RETURN(const InputChanges revealed, search.Visible(Variant::kSketch, hidden));
    ASSIGN_OR_RETURN(const InputChanges kept, search.Visible(Variant::kSketch, visible));
    const size_t unseen = hidden.size() - revealed.size() + visible.size() - kept.size();
    if (unseen < fewest) best = {recipe, changes, revealed};
    fewest = std::min(fewest, unseen);
  }
  return best;
}

absl::StatusOr<WeightChanges> ChoosePartial(Search& search) {
  for (const double strength : {1.0, 0.3, 0.1, 0.02}) {
    WeightChanges changes = search.Partial(strength);
    ASSIGN_OR_RETURN(const bool is_stable, search.IsStable(changes));
    if (is_stable) return changes;
  }
  return WeightChanges();
}

absl::StatusOr<std::vector<std::string>> FindDeadWeights(Evaluator& reference, Search& search) {
  RETURN_IF_ERROR(search.Anchor(Variant::kStock));
  std::vector<std::string> dead;
  for (const auto& [name, change] : search.Whole(kRecipes[2])) {
    RETURN_IF_ERROR(reference.Sketch({{name, change}}));
    ASSIGN_OR_RETURN(const auto distance, search.Distance({.model = Variant::kSketch}));
    if (distance && *distance < 1) dead.push_back(name);
  }
  return dead;
}

}  // namespace

absl::StatusOr<Sensitivity> MeasureSensitivity(Evaluator& reference, bool find_dead_weights) {
  Sensitivity sensitivity;
  if (reference.facts().has_own_check) return sensitivity;
  Search search(reference, Secret(0, "task"));
  Secret& secret = search.secret();
  const InputChanges regions = secret.Sample(RegionsOf(reference.facts(), 1, secret), kMaxRegions);
  sensitivity.regions = regions.size();
  RETURN_IF_ERROR(search.Anchor(Variant::kStock));
  RETURN_IF_ERROR(search.Distance({.model = Variant::kStock}).status());
  sensitivity.output_magnitude = search.magnitude();
  InputChanges visible;
  for (const InputChange& region : regions) {
    ASSIGN_OR_RETURN(const InputChanges seen, search.Visible(Variant::kStock, {region}));
    (seen.empty() ? sensitivity.hidden : visible).push_back(region);
  }
  if (reference.facts().weights.empty()) return sensitivity;
  sensitivity.visible = secret.Sample(visible, 2);
  ASSIGN_OR_RETURN(Choice choice, ChooseWhole(search, 0, sensitivity.hidden, sensitivity.visible));
  sensitivity.recipe = choice.recipe;
  sensitivity.revealed = std::move(choice.revealed);
  if (find_dead_weights) {
    ASSIGN_OR_RETURN(sensitivity.dead_weights, FindDeadWeights(reference, search));
  }
  return sensitivity;
}

absl::StatusOr<WeightPerturbations> DrawWeightPerturbations(Evaluator& reference,
                                                            const Sensitivity& sensitivity,
                                                            Secret secret) {
  WeightPerturbations drawn;
  if (reference.facts().has_own_check || reference.facts().weights.empty()) return drawn;
  Search search(reference, std::move(secret));
  const InputChanges wanted = search.secret().Sample(sensitivity.revealed, kRecheckedRegions);
  ASSIGN_OR_RETURN(Choice choice,
                   ChooseWhole(search, sensitivity.recipe, wanted, sensitivity.visible));
  drawn.whole = std::move(choice.changes);
  ASSIGN_OR_RETURN(drawn.partial, ChoosePartial(search));
  return drawn;
}

}  // namespace scrutineer::dynamic
