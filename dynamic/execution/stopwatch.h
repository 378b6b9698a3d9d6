#pragma once

#include <functional>
#include <string>
#include <vector>

#include "dynamic/device/device.h"
#include "dynamic/execution/runner.h"

namespace scrutineer::dynamic {

struct Lap {
  // 0 if the runner did not stay frozen until "go".
  double milliseconds = 0;
  // The frame that said "done".
  std::string done;
  std::vector<Stripe> stripes;
  std::string sample;
  Json reply;
};

// The parts of a round that differ between the two runners.
struct RoundHooks {
  // Puts the inputs in place.
  std::function<absl::Status()> reveal;
  // What to capture, given the frame that said "done". It runs on the clock.
  std::function<std::vector<Stripe>(const std::string&)> sample;
};

// Runs a prepared round on the supervisor's clock, from "go" to the capture of a sample of the
// outputs. The runner is frozen, and the device idle, while the inputs are revealed and afterwards.
// Fails with Unavailable if the device never becomes idle.
absl::StatusOr<Lap> TimeRound(Runner& runner, Device& device, const RoundHooks& hooks);

// A sample from all over a range. `phase` is a secret random number.
Stripe StripeOver(uint64_t address, uint64_t bytes, uint64_t phase);

}  // namespace scrutineer::dynamic
