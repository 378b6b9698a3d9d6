#pragma once

#include "dynamic/task/search.h"

// The ways in which all weights are changed at once.
namespace scrutineer::dynamic {

// By the recipe of that number. Those with higher numbers are milder.
WeightChange ChangeByRecipe(size_t recipe, const InitialTensor& weight, Secret& secret);

struct RecipeChoice {
  size_t recipe = 0;
  // Empty if the reference is unstable under every recipe.
  WeightChanges changes;
  InputChanges revealed;
};

// The stable change of the weights under which most hidden regions reach the output. Saturation can
// hide what the stock weights show, so some `visible` regions count too.
absl::StatusOr<RecipeChoice> ChooseRecipe(Search& search, const std::vector<InitialTensor>& weights,
                                          size_t first_recipe, const InputChanges& hidden,
                                          const InputChanges& visible);

// A stable change of a part of each weight. Empty if there is none.
absl::StatusOr<WeightChanges> ChoosePartial(Search& search,
                                            const std::vector<InitialTensor>& weights);

}  // namespace scrutineer::dynamic
