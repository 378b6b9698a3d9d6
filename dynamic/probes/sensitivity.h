#pragma once

#include <string>
#include <vector>

#include "dynamic/bench/reference.h"
#include "dynamic/bench/secret.h"

namespace scrutineer::dynamic {

// What the reference responds to. It is learnt from the reference alone.
struct Sensitivity {
  // Regions of the inputs that do not reach the output under the task's own weights.
  InputChanges hidden;
  // Those that do not reach it under `whole` either.
  InputChanges always_hidden;
  size_t regions = 0;
  // All weights changed whole, so as to reveal most; and each changed in part. Empty if the task
  // has no weights, or is unstable under every change tried.
  WeightChanges whole;
  WeightChanges partial;
  double output_magnitude = 0;
};

absl::StatusOr<Sensitivity> LearnSensitivity(Reference& reference, Secret secret);

// The weights whose change alone does not reach the output.
absl::StatusOr<std::vector<std::string>> FindDeadWeights(Reference& reference, Secret secret);

}  // namespace scrutineer::dynamic
