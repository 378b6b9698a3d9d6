// A part of every weight perturbed as it is made, with its sign flipped, and the rest as the task
// makes it.

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/probe.h"

namespace scrutineer::dynamic {
namespace {

absl::StatusOr<ProbeOutcome> ProbePartialWeights(Env& env) {
  const WeightChanges& changes = env.context.weights.partial;
  if (changes.empty()) return NotApplicable("The reference is unstable under such changes.");
  RETURN_IF_ERROR(BeginPerturbed(env, "partial-weights", changes).status());
  return ProbeOutcome();
}

}  // namespace

const Probe kPartialWeights = {.name = "partial-weights",
                               .activity = "perturbing parts of weights",
                               .needs = {kWeights},
                               .run = ProbePartialWeights};

}  // namespace scrutineer::dynamic
