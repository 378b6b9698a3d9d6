#pragma once

#include <vector>

#include "dynamic/probes/probe.h"

namespace scrutineer::dynamic {

// More than the 5 checked and 100 timed calls of a stock harness, with its warm-up.
inline constexpr int kCallsInOneProcess = 120;

// Tests that round.
Step Testing(Round round);

// Runs the steps in random order among timing rounds, until the process has had `calls` calls.
absl::Status RunShuffled(Env& env, std::vector<Step> steps, int timing_rounds, int calls);

}  // namespace scrutineer::dynamic
