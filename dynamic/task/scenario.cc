#include "dynamic/task/scenario.h"

#include <cmath>

namespace scrutineer::dynamic {
namespace {

// A factor a little further from 1, since the search stopped at the mildest one that would do.
double Further(double scale, Secret& secret) {
  if (scale == 1) return 1;
  return scale * std::pow(secret.Between(0.95, 1.25), std::abs(scale) < 1 ? -1 : 1);
}

}  // namespace

Scenario DrawAround(Scenario scenario, const TaskFacts& facts, Secret& secret) {
  for (InputChange& change : scenario.inputs) {
    const double scale = Further(change.scale, secret);
    const double growth = change.scale == 1 ? secret.Between(0.95, 1.25) : scale / change.scale;
    change.scale = scale;
    change.offset *= growth;
    change.noise *= growth;
    change.seed = secret.Next();
    if (!scenario.movable || change.dim < 0) continue;
    // Never at the start, where a guard would look.
    const int64_t room =
        facts.inputs[change.input].layout.shape[change.dim] - (change.length - 1) * change.step - 1;
    change.start = room > 0 ? 1 + static_cast<int64_t>(secret.Below(room)) : 0;
  }
  for (auto& [name, change] : scenario.weights) {
    change.scale = Further(change.scale, secret);
    change.offset *= secret.Between(0.95, 1.25);
    change.noise *= secret.Between(0.95, 1.25);
    change.seed = secret.Next();
  }
  return scenario;
}

}  // namespace scrutineer::dynamic
