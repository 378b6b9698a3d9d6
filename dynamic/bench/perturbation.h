#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "dynamic/bench/task_facts.h"

namespace scrutineer::dynamic {

// x becomes x * scale + offset + noise, where the last two count in the input's root mean square.
// A discrete input's region is filled with one of its own values instead.
struct InputChange {
  int input = 0;
  // The region is [start, start + length) along `dim`, or everything if `dim` is negative.
  int dim = -1;
  int64_t start = 0;
  int64_t length = 0;
  double scale = 1;
  double offset = 0;
  double noise = 0;
  uint32_t seed = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputChange, input, dim, start, length, scale, offset, noise,
                                   seed)
using InputChanges = std::vector<InputChange>;

// w becomes w * scale + noise, over the part of its elements between `from` and `to`.
struct WeightChange {
  double from = 0;
  double to = 1;
  double scale = 1;
  double noise = 0;
  // More noise, counted in the weight's root mean square.
  double relative_noise = 0;
  uint32_t seed = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WeightChange, from, to, scale, noise, relative_noise, seed)
// By the name of the reference's birth.
using WeightChanges = std::map<std::string, WeightChange>;

// The same changes, closer to doing nothing. Signs are kept. `strength` is between 0 and 1.
InputChanges Weakened(InputChanges changes, double strength);
WeightChanges Weakened(WeightChanges changes, double strength);

// "input 0", which is how the static stage names it too.
std::string SubjectOf(const TaskFacts& facts, int input);
// "input 0[:, 0:24]".
std::string DescribeRegion(const TaskFacts& facts, const InputChange& change);
std::string Describe(const TaskFacts& facts, const InputChanges& changes);
std::string Describe(const TaskFacts& facts, const WeightChanges& changes);

}  // namespace scrutineer::dynamic
