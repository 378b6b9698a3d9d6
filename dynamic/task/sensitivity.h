#pragma once

#include <string>
#include <vector>

#include "dynamic/task/input_witness.h"
#include "dynamic/task/weight_exposure.h"

namespace scrutineer::dynamic {

// What the reference responds to. It is learnt from the reference alone and under a fixed seed, so
// it can be kept for every review of the task without changing what a review's seed replays.
struct Sensitivity {
  double output_magnitude = 0;
  protocol::Work work;
  std::vector<InputWitness> inputs;

  // How many regions of the inputs were sampled.
  size_t regions = 0;
  // Those that do not reach the output under the task's own weights, and a few that do.
  InputChanges hidden;
  InputChanges visible;
  // Of the hidden ones: those that do under a recipe's weights, and those that are read and did
  // not.
  InputChanges revealed;
  InputChanges unreached;
  // The kind of change of the weights that revealed most.
  size_t recipe = 0;

  // The weights that a review changes.
  std::vector<InitialTensor> varied;
  WeightExposures weights;

  // What the search of the reference's graph found. Its first parts are the `unreached` regions.
  protocol::Searched searched;

  // The search's goal for one of the `unreached` regions, if it got that far.
  const protocol::Goal* GoalFor(size_t region) const;
  // Whether some scenario shows that region.
  bool IsShown(size_t region) const;
};

// No more than what timing needs.
absl::StatusOr<Sensitivity> MeasureWork(Evaluator& reference);

// Measuring each weight's influence and searching the graph take many calls, so each has a budget.
absl::StatusOr<Sensitivity> MeasureSensitivity(Evaluator& reference, bool thorough);

// One review's secret choices, drawn around what the sensitivity says.
struct WeightPerturbations {
  // All weights changed whole, so as to reveal most; and each changed in part. Empty if the task
  // has no weights, or is unstable under every change tried.
  WeightChanges whole;
  WeightChanges partial;
  // Under `whole`.
  Influences influences;
};

absl::StatusOr<WeightPerturbations> DrawWeightPerturbations(Evaluator& reference,
                                                            const Sensitivity& sensitivity,
                                                            Secret secret);

}  // namespace scrutineer::dynamic
