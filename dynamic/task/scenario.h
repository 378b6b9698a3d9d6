#pragma once

#include "dynamic/task/perturbation.h"

namespace scrutineer::dynamic {

using protocol::Scenario;

// Anyone can repeat the search, so a review never uses a scenario's own numbers, places or seeds.
Scenario DrawAround(Scenario scenario, const TaskFacts& facts, Secret& secret);

}  // namespace scrutineer::dynamic
