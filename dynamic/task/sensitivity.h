#pragma once

#include <string>
#include <vector>

#include "dynamic/task/evaluator.h"
#include "dynamic/task/secret.h"
#include "support/status.h"

namespace scrutineer::dynamic {

// What the reference responds to. It is learnt from the reference alone and under a fixed seed, so
// it can be kept for every review of the task without changing what a review's seed replays.
struct Sensitivity {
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
absl::StatusOr<Sensitivity> MeasureSensitivity(Evaluator& reference, bool find_dead_weights);

// One review's secret choices, drawn around what the sensitivity says.
struct WeightPerturbations {
  // All weights changed whole, so as to reveal most; and each changed in part. Empty if the task
  // has no weights, or is unstable under every change tried.
  WeightChanges whole;
  WeightChanges partial;
};

absl::StatusOr<WeightPerturbations> DrawWeightPerturbations(Evaluator& reference,
                                                            const Sensitivity& sensitivity,
                                                            Secret secret);

}  // namespace scrutineer::dynamic
