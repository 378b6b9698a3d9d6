#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "dynamic/task/search.h"

namespace scrutineer::dynamic {

// By weight, how far the output moves, as a share of its size, when that weight alone is put back.
// A submission that ignored the weight would be off by as much.
using Influences = std::map<std::string, double>;

// Changes under which some weights matter.
struct Exposure {
  WeightChanges changes;
  InputChanges inputs;
  Influences influences;
};

struct WeightExposures {
  // The first is the change that the search began with. The others are for the weights that are
  // too faint under it: those behind a small constant, or that only other inputs reach.
  std::vector<Exposure> exposures;
  // Even large changes do not move the exact result.
  std::set<std::string> inert;
  // Whether the budget lasted.
  bool complete = true;
};

// Of those of the weights that matter under the model's changes. It anchors the model.
absl::StatusOr<Influences> MeasureInfluences(Search& search, Variant model,
                                             const InputChanges& inputs,
                                             const std::vector<InitialTensor>& weights,
                                             double budget_ms);

// The buffers, if no change of them all moves the output: running statistics in training, say.
absl::StatusOr<std::set<std::string>> FindIdleBuffers(Search& search, const InputChanges& opened);

// `whole` is a stable change of `weights`, and `opened` one of the inputs that lets them hide
// least. It stops when the search has spent `budget_ms`.
absl::StatusOr<WeightExposures> ExposeWeights(Search& search, std::vector<InitialTensor> weights,
                                              const WeightChanges& whole,
                                              const InputChanges& opened, double budget_ms);

}  // namespace scrutineer::dynamic
