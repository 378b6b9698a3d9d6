// Each input that the task's own draws do not test, changed alone in the way that the reference is
// known to follow: masks, gains of one, numbers, and inputs that a small constant hides.

#include "dynamic/probes/coverage.h"

namespace scrutineer::dynamic {
namespace {

constexpr Need kWitnesses = {[](const Context& context) {
                               return std::ranges::any_of(
                                   context.sensitivity.inputs,
                                   [](const InputWitness& each) { return !each.changes.empty(); });
                             },
                             "No input needs a change of its own."};

std::vector<Step> PlanSingleInputs(Env& env) { return PlanWitnesses(env, "single-inputs", false); }

}  // namespace

const Probe kSingleInputs = {.name = "single-inputs",
                             .needs = {kWitnesses},
                             .covers = {v1::SUBJECT_KIND_INPUT},
                             .plan = PlanSingleInputs};

}  // namespace scrutineer::dynamic
