#include "dynamic/probes/sensitivity.h"

#include <algorithm>
#include <array>

#include "dynamic/bench/failure.h"
#include "dynamic/probes/regions.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kMaxRegions = 40;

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

WeightChange Follow(const Recipe& recipe, const Birth& weight, Secret& secret) {
  const auto seed = static_cast<uint32_t>(secret.Next());
  const double vary = secret.Between(0.85, 1.15);
  if (weight.dimensions <= 1) return {.noise = recipe.vector_noise * vary, .seed = seed};
  return {.scale = recipe.matrix_scale * vary, .relative_noise = recipe.matrix_noise, .seed = seed};
}

class Search {
 public:
  Search(Reference& reference, Secret secret)
      : reference_(reference), secret_(std::move(secret)), draw_(secret_.Next()) {}

  // Makes a model's unperturbed output the one that later evaluations are compared with.
  absl::Status Anchor(const std::string& model) {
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
          std::max(difference.max_expected, reference_.profile().absolute_tolerance() / 100);
      distance = std::max(distance, difference.max_error / reference_.Resolution(size + 1e-30));
    }
    return distance;
  }

  absl::StatusOr<InputChanges> Hidden(const std::string& model, const InputChanges& regions) {
    InputChanges hidden;
    for (const InputChange& region : regions) {
      bool seen = false;
      for (const double sign : {-1, 1}) {
        if (seen) break;
        ASSIGN_OR_RETURN(const auto distance,
                         Distance({.model = model, .changes = {Strongly(region, sign, secret_)}}));
        seen = distance.value_or(0) > 4;
      }
      if (!seen) hidden.push_back(region);
    }
    return hidden;
  }

  // Sketches a model with the changes, and anchors it.
  absl::StatusOr<bool> IsStable(const WeightChanges& changes) {
    RETURN_IF_ERROR(reference_.Sketch(changes));
    const absl::Status anchored = Anchor("sketch");
    if (FailureOf(anchored).cause() == v1::FAILURE_CAUSE_BROKEN_TASK) return false;
    RETURN_IF_ERROR(anchored);
    std::optional<double> noise;
    if (!reference_.exact_method().empty()) {
      ASSIGN_OR_RETURN(noise, Distance({.model = "sketch", .exact = true}));
    }
    if (!noise) {
      ASSIGN_OR_RETURN(noise, Distance({.model = "sketch", .jitter = true}));
    }
    // Half a percent of the output, which leaves room for a reference that uses TF32.
    return noise && *noise * reference_.Resolution(1) <= std::max(5e-3, reference_.Resolution(0.5));
  }

  WeightChanges Whole(const Recipe& recipe) {
    WeightChanges changes;
    for (const Birth& weight : reference_.facts().weights) {
      changes[weight.name] = Follow(recipe, weight, secret_);
    }
    return changes;
  }

  WeightChanges Partial(double strength) {
    WeightChanges changes;
    for (const Birth& weight : reference_.facts().weights) {
      const double length = secret_.Between(0.2, 0.5);
      const double from = secret_.Chance(0.5) ? 1 - length : secret_.Between(0, 1 - length);
      changes[weight.name] = {.from = from,
                              .to = from + length,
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
  Reference& reference_;
  Secret secret_;
  uint64_t draw_;
  double magnitude_ = 0;
};

absl::Status ChooseWeights(Search& search, InputChanges visible, Sensitivity& found) {
  // Saturation can hide what the stock weights show, so a few visible regions are tried too.
  visible.resize(std::min<size_t>(visible.size(), 2));
  size_t fewest = SIZE_MAX;
  int stable = 0;
  for (const Recipe& recipe : kRecipes) {
    const WeightChanges changes = search.Whole(recipe);
    ASSIGN_OR_RETURN(const bool is_stable, search.IsStable(changes));
    if (!is_stable) continue;
    ASSIGN_OR_RETURN(const InputChanges hidden, search.Hidden("sketch", found.hidden));
    ASSIGN_OR_RETURN(const InputChanges lost, search.Hidden("sketch", visible));
    if (hidden.size() + lost.size() < fewest) {
      fewest = hidden.size() + lost.size();
      found.whole = changes;
      found.always_hidden = hidden;
    }
    if (fewest == 0 || ++stable == 5) break;
  }
  for (const double strength : {1.0, 0.3, 0.1, 0.02}) {
    const WeightChanges changes = search.Partial(strength);
    ASSIGN_OR_RETURN(const bool is_stable, search.IsStable(changes));
    if (!is_stable) continue;
    found.partial = changes;
    break;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Sensitivity> LearnSensitivity(Reference& reference, Secret secret) {
  Sensitivity found;
  if (reference.has_own_check()) return found;
  Search search(reference, std::move(secret));
  InputChanges regions = RegionsOf(reference.facts(), 1, search.secret());
  search.secret().Shuffle(regions);
  regions.resize(std::min(regions.size(), kMaxRegions));
  found.regions = regions.size();
  RETURN_IF_ERROR(search.Anchor("stock"));
  RETURN_IF_ERROR(search.Distance({.model = "stock"}).status());
  found.output_magnitude = search.magnitude();
  InputChanges visible;
  for (const InputChange& region : regions) {
    ASSIGN_OR_RETURN(const InputChanges hidden, search.Hidden("stock", {region}));
    (hidden.empty() ? visible : found.hidden).push_back(region);
  }
  found.always_hidden = found.hidden;
  if (!reference.facts().weights.empty()) RETURN_IF_ERROR(ChooseWeights(search, visible, found));
  return found;
}

absl::StatusOr<std::vector<std::string>> FindDeadWeights(Reference& reference, Secret secret) {
  Search search(reference, std::move(secret));
  RETURN_IF_ERROR(search.Anchor("stock"));
  std::vector<std::string> dead;
  for (const auto& [name, change] : search.Whole(kRecipes[2])) {
    RETURN_IF_ERROR(reference.Sketch({{name, change}}));
    ASSIGN_OR_RETURN(const auto distance, search.Distance({.model = "sketch"}));
    if (distance && *distance < 1) dead.push_back(name);
  }
  return dead;
}

}  // namespace scrutineer::dynamic
