#pragma once

#include <vector>

#include "dynamic/task/perturbation.h"
#include "dynamic/task/secret.h"

namespace scrutineer::dynamic {

// The inputs that can be perturbed.
std::vector<int> PliableInputs(const TaskFacts& facts);

// Those of them that may hold any number.
std::vector<int> ContinuousInputs(const TaskFacts& facts);

// Each pliable input whole, and along each dimension its first index, its last, and `inner` chosen
// at random. The changes do nothing yet.
InputChanges RegionsOf(const TaskFacts& facts, int inner, Secret& secret);

// The region, changed by about as much as the task's magnitudes allow.
InputChange Strongly(InputChange region, double sign, Secret& secret);

}  // namespace scrutineer::dynamic
