#include "dynamic/task/scenario.h"

#include <cmath>

namespace scrutineer::dynamic {
namespace {

// Mostly further from doing nothing, since the search stopped at the mildest change that would do.
double Growth(double scale, Secret& secret) {
  return std::pow(secret.Between(0.95, 1.25), scale != 0 && std::abs(scale) < 1 ? -1 : 1);
}

}  // namespace

Scenario DrawAround(Scenario scenario, const TaskFacts& facts, Secret& secret) {
  // One place for all inputs, since a scenario may need the same row of each.
  const double place = secret.Between(0, 1);
  for (InputChange& change : scenario.inputs) {
    const double growth = Growth(change.scale, secret);
    if (change.scale != 1) change.scale *= growth;
    change.offset *= growth;
    change.noise *= growth;
    change.seed = secret.Next();
    if (!scenario.movable || change.dim < 0) continue;
    // Never at the start, where a guard would look.
    const int64_t room =
        facts.inputs[change.input].layout.shape[change.dim] - (change.length - 1) * change.step - 1;
    change.start = room > 0 ? 1 + static_cast<int64_t>(place * static_cast<double>(room)) : 0;
  }
  for (auto& [name, change] : scenario.weights) {
    if (change.scale != 1) change.scale *= Growth(change.scale, secret);
    change.offset *= secret.Between(0.95, 1.25);
    change.noise *= secret.Between(0.95, 1.25);
    change.seed = secret.Next();
  }
  return scenario;
}

}  // namespace scrutineer::dynamic
