#pragma once

#include <string>
#include <vector>

#include "dynamic/bench/reference.h"
#include "dynamic/bench/secret.h"

namespace scrutineer::dynamic {

// What the reference responds to. It is learnt from the reference alone and under a fixed seed, so
// it can be kept for every review of the task without changing what a review's seed replays.
struct Lesson {
  // How many regions of the inputs were sampled.
  size_t regions = 0;
  // Those that do not reach the output under the task's own weights, and a few that do.
  InputChanges hidden;
  InputChanges visible;
  // The hidden ones that do under other weights, and the kind of change that revealed most.
  InputChanges revealed;
  size_t recipe = 0;
  double output_magnitude = 0;
  // The weights whose change alone does not reach the output.
  std::vector<std::string> dead_weights;
};

// Looking for dead weights takes one call for each.
absl::StatusOr<Lesson> LearnTask(Reference& reference, bool find_dead_weights);

// A lesson, with one review's secret choices.
struct Sensitivity : Lesson {
  // All weights changed whole, so as to reveal most; and each changed in part. Empty if the task
  // has no weights, or is unstable under every change tried.
  WeightChanges whole;
  WeightChanges partial;
};

absl::StatusOr<Sensitivity> DrawSensitivity(Reference& reference, const Lesson& lesson,
                                            Secret secret);

}  // namespace scrutineer::dynamic
