// The weights that hardly matter when all are changed alike, each changed by enough to matter.

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/coverage.h"

namespace scrutineer::dynamic {
namespace {

constexpr const char* kName = "faint-weights";

constexpr Need kFaint = {
    [](const Context& context) { return context.sensitivity.weights.exposures.size() > 1; },
    "No weight needs a larger change than the others."};

absl::StatusOr<ProbeOutcome> ProbeFaintWeights(Env& env) {
  for (Exposure exposure : std::span(env.context.sensitivity.weights.exposures).subspan(1)) {
    for (InputChange& change : exposure.inputs) change.seed = env.secret.Next();
    if (env.log.ChangesUnfollowedInput({.changes = exposure.inputs})) continue;
    exposure.changes = Reseeded(exposure.changes, env.secret);
    ASSIGN_OR_RETURN(const Followed followed,
                     BeginPerturbed(env, kName, exposure.changes, exposure.inputs));
    RETURN_IF_ERROR(NoteFollowed(env, kName, exposure, followed));
  }
  return ProbeOutcome();
}

}  // namespace

const Probe kFaintWeights = {.name = kName,
                             .activity = "perturbing faint weights",
                             .needs = {kFaint},
                             .covers = {v1::SUBJECT_KIND_WEIGHT},
                             .run = ProbeFaintWeights};

}  // namespace scrutineer::dynamic
