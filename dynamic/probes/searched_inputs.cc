// The inputs under which the search saw the reference do what the task's own never make it do.

#include "dynamic/probes/coverage.h"
#include "dynamic/task/scenario.h"

namespace scrutineer::dynamic {
namespace {

constexpr const char* kName = "searched-inputs";

bool KeepsWeights(const Scenario& scenario) { return scenario.weights.empty(); }

constexpr Need kScenarios = {[](const Context& context) {
                               return std::ranges::any_of(context.sensitivity.searched.scenarios,
                                                          KeepsWeights);
                             },
                             "The search found no inputs that show more than the task's own."};

std::vector<Step> PlanSearchedInputs(Env& env) {
  const std::vector<Scenario>& scenarios = env.context.sensitivity.searched.scenarios;
  std::vector<Step> steps;
  for (int index = 0; index < std::ssize(scenarios); ++index) {
    if (!KeepsWeights(scenarios[index])) continue;
    // A few elements, or one row, may land where they change nothing.
    const bool local = scenarios[index].movable ||
                       std::ranges::any_of(scenarios[index].inputs, &InputChange::count);
    for (int count = local ? 2 : 1; count > 0; --count) {
      const Round round =
          NewRound(env, kName, DrawAround(scenarios[index], env.facts(), env.secret).inputs);
      steps.emplace_back([round, index](Env& each) -> absl::Status {
        ASSIGN_OR_RETURN(const Trial trial, Test(each, round));
        std::optional<double> error = trial.Failed() ? 1 : trial.Worst().RelativeError();
        if (trial.outcome == Outcome::kDropped) error.reset();
        if (!each.log.ChangesUnfollowedInput(round)) NoteScenario(each, kName, index, error);
        return absl::OkStatus();
      });
    }
  }
  return steps;
}

}  // namespace

const Probe kSearchedInputs = {.name = kName, .needs = {kScenarios}, .plan = PlanSearchedInputs};

}  // namespace scrutineer::dynamic
