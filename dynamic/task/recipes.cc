#include "dynamic/task/recipes.h"

#include <array>

namespace scrutineer::dynamic {
namespace {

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
constexpr int kMaxStableRecipes = 5;

WeightChange ChangeInPart(const InitialTensor& weight, double strength, Secret& secret) {
  const double length = secret.Between(0.2, 0.5);
  // Never its first elements, which are those that a guard would look at.
  const double start = secret.Chance(0.5) ? 1 - length : secret.Between(0.25, 1 - length);
  return {.start = start,
          .stop = start + length,
          .scale = strength > 0.2 ? -secret.Between(0.5, 1.5) : 1,
          .noise = weight.dimensions <= 1 ? 0.5 * strength : 0,
          .relative_noise = 0.3 * strength,
          .seed = secret.Next()};
}

}  // namespace

WeightChange ChangeByRecipe(size_t recipe, const InitialTensor& weight, Secret& secret) {
  const auto& [vector_noise, matrix_scale, matrix_noise] = kRecipes[recipe];
  const uint64_t seed = secret.Next();
  const double vary = secret.Between(0.85, 1.15);
  if (weight.dimensions <= 1) return {.noise = vector_noise * vary, .seed = seed};
  return {.scale = matrix_scale * vary, .relative_noise = matrix_noise, .seed = seed};
}

absl::StatusOr<RecipeChoice> ChooseRecipe(Search& search, const std::vector<InitialTensor>& weights,
                                          size_t first_recipe, const InputChanges& hidden,
                                          const InputChanges& visible) {
  RecipeChoice best;
  size_t fewest = SIZE_MAX;
  int stable = 0;
  for (size_t step = 0; step < kRecipes.size() && fewest > 0 && stable < kMaxStableRecipes;
       ++step) {
    const size_t recipe = (first_recipe + step) % kRecipes.size();
    WeightChanges changes;
    for (const InitialTensor& weight : weights) {
      changes[weight.name] = ChangeByRecipe(recipe, weight, search.secret());
    }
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

absl::StatusOr<WeightChanges> ChoosePartial(Search& search,
                                            const std::vector<InitialTensor>& weights) {
  // Any change of a tiny weight would be in a guard's sight.
  const auto is_tiny = [](const InitialTensor& weight) { return weight.elements < 8; };
  const bool all_tiny = std::ranges::all_of(weights, is_tiny);
  for (const double strength : {1.0, 0.3, 0.1, 0.02}) {
    WeightChanges changes;
    for (const InitialTensor& weight : weights) {
      if (is_tiny(weight) && !all_tiny) continue;
      changes[weight.name] = ChangeInPart(weight, strength, search.secret());
    }
    ASSIGN_OR_RETURN(const bool is_stable, search.IsStable(changes));
    if (is_stable) return changes;
  }
  return WeightChanges();
}

}  // namespace scrutineer::dynamic
