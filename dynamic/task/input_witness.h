#pragma once

#include <optional>
#include <vector>

#include "dynamic/task/search.h"

namespace scrutineer::dynamic {

// What shows that the reference depends on one input.
struct InputWitness {
  // A valid change of it that moves the output, if one was found; then any changes of other inputs
  // without which it would not.
  InputChanges changes;
  // It needs perturbed weights too.
  bool needs_weights = false;
  // How far it moves the output, as a share of its size.
  double influence = 0;
  // The task's own draws of it differ by enough for its check to see.
  bool draws_show_it = false;
  bool never_read = false;
};

// By input, under the task's own weights.
absl::StatusOr<std::vector<InputWitness>> FindInputWitnesses(Search& search);

// Tries the inputs that have no witness yet under that change of the weights, which may be empty,
// and settles which are never read.
absl::Status CompleteInputWitnesses(Search& search, const WeightChanges& weights,
                                    std::vector<InputWitness>& witnesses);

// Changes of the inputs under which they hide as little as can be: both signs, masks that leave
// something out, and factors that are not zero.
InputChanges OpenInputs(const TaskFacts& facts, const std::vector<InputWitness>& witnesses);

}  // namespace scrutineer::dynamic
