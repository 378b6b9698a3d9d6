#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "dynamic/task/secret.h"
#include "dynamic/task/task_facts.h"

namespace scrutineer::dynamic {

using protocol::ChangeKind;
using protocol::InputChange;
using protocol::WeightChange;
using InputChanges = std::vector<InputChange>;
// By the name of the reference's weight.
using WeightChanges = std::map<std::string, WeightChange>;

// The same changes, closer to doing nothing. Signs are kept. `strength` is between 0 and 1.
InputChanges Weakened(InputChanges changes, double strength);
WeightChanges Weakened(WeightChanges changes, double strength);

// The same sizes of change, with new random numbers.
WeightChanges Reseeded(WeightChanges changes, Secret& secret);

// "input 0", which is how the static stage names it too.
std::string SubjectOf(const TaskFacts& facts, int input);
// "[:, 0:24]". Empty for a whole input.
std::string DescribeSlice(const InputChange& change);
// "input 0[:, 0:24]".
std::string DescribeRegion(const TaskFacts& facts, const InputChange& change);
std::string Describe(const TaskFacts& facts, const InputChanges& changes);
std::string Describe(const TaskFacts& facts, const WeightChanges& changes);

}  // namespace scrutineer::dynamic
