#include "dynamic/task/regions.h"

#include <set>

namespace scrutineer::dynamic {

std::vector<int> PliableInputs(const TaskFacts& facts) {
  std::vector<int> inputs;
  for (int input = 0; input < std::ssize(facts.inputs); ++input) {
    if (!facts.inputs[input].rigid) inputs.push_back(input);
  }
  return inputs;
}

std::vector<int> ContinuousInputs(const TaskFacts& facts) {
  std::vector<int> inputs = PliableInputs(facts);
  std::erase_if(inputs, [&](int input) { return facts.inputs[input].discrete; });
  return inputs;
}

InputChanges RegionsOf(const TaskFacts& facts, int inner, Secret& secret) {
  InputChanges regions;
  for (const int input : PliableInputs(facts)) {
    regions.push_back({.input = input});
    if (IsRearranged(facts.inputs[input])) continue;
    const std::vector<int64_t>& shape = facts.inputs[input].layout.shape;
    for (int dim = 0; dim < std::ssize(shape); ++dim) {
      if (shape[dim] < 2) continue;
      std::set<int64_t> indices = {0, shape[dim] - 1};
      for (int count = 0; count < inner; ++count) indices.insert(secret.Below(shape[dim]));
      for (const int64_t index : indices) {
        regions.push_back({.input = input, .dim = dim, .start = index, .length = 1});
      }
    }
  }
  return regions;
}

InputChange Strongly(InputChange region, double sign, Secret& secret) {
  region.scale = sign * (region.dim < 0 ? secret.Between(2, 6) : secret.Between(8, 12));
  region.offset = sign * secret.Between(0.5, 2);
  region.seed = static_cast<uint32_t>(secret.Next());
  return region;
}

}  // namespace scrutineer::dynamic
