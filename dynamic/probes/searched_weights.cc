// The weights under which the search saw the reference do what the task's own never make it do.

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/coverage.h"
#include "dynamic/task/scenario.h"
#include "dynamic/task/search.h"

namespace scrutineer::dynamic {
namespace {

constexpr const char* kName = "searched-weights";

bool ChangesWeights(const Scenario& scenario) { return !scenario.weights.empty(); }

constexpr Need kScenarios = {[](const Context& context) {
                               return std::ranges::any_of(context.sensitivity.searched.scenarios,
                                                          ChangesWeights);
                             },
                             "The search found no weights that show more than the usual changes."};

absl::Status Try(Env& env, int index) {
  const Scenario scenario =
      DrawAround(env.context.sensitivity.searched.scenarios[index], env.facts(), env.secret);
  if (env.log.ChangesUnfollowedInput({.changes = scenario.inputs})) return absl::OkStatus();
  if (!scenario.inputs.empty()) {
    // Milder weights would not mend inputs under which the reference is unstable.
    Search search(env.executor.reference(), env.secret.Stream("stability"));
    ASSIGN_OR_RETURN(const bool stable, search.IsStable({}, scenario.inputs));
    if (!stable) {
      NoteScenario(env, kName, index, std::nullopt);
      return absl::OkStatus();
    }
  }
  ASSIGN_OR_RETURN(const Followed followed,
                   BeginPerturbed(env, kName, scenario.weights, scenario.inputs));
  std::optional<double> error = followed.error;
  if (followed.weakened) error.reset();
  if (followed.weakened_for_submission || followed.changes.size() < scenario.weights.size())
    error = 1;
  NoteScenario(env, kName, index, error);
  return absl::OkStatus();
}

absl::StatusOr<ProbeOutcome> ProbeSearchedWeights(Env& env) {
  const std::vector<Scenario>& scenarios = env.context.sensitivity.searched.scenarios;
  for (int index = 0; index < std::ssize(scenarios); ++index) {
    if (ChangesWeights(scenarios[index])) RETURN_IF_ERROR(Try(env, index));
  }
  return ProbeOutcome();
}

}  // namespace

const Probe kSearchedWeights = {.name = kName,
                                .activity = "trying the weights that the search found",
                                .needs = {kScenarios},
                                .run = ProbeSearchedWeights};

}  // namespace scrutineer::dynamic
