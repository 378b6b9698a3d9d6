#pragma once

#include <optional>
#include <vector>

#include "dynamic/task/search.h"

namespace scrutineer::dynamic {

// What shows that the reference depends on one input.
struct InputWitness {
  // A valid change of it alone that moves the output, if one was found.
  std::optional<InputChange> change;
  // The change does so only under perturbed weights.
  bool needs_weights = false;
  // The task's own draws of it differ by enough for its check to see.
  bool draws_show_it = false;
  bool never_read = false;
};

// By input. `weights` is a stable change of the weights, or empty.
absl::StatusOr<std::vector<InputWitness>> FindInputWitnesses(Search& search,
                                                             const WeightChanges& weights);

}  // namespace scrutineer::dynamic
