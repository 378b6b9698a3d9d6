// Whole inputs in other signs, scales and offsets than the task draws.

#include "dynamic/probes/shuffle.h"
#include "dynamic/task/regions.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

using Family = InputChange (*)(Secret&);

// Several keep the sign, so that some survive a reference that takes logarithms or roots.
constexpr std::array<Family, 7> kFamilies = {
    [](Secret& s) { return InputChange{.scale = -s.Between(0.5, 2)}; },
    [](Secret& s) { return InputChange{.scale = s.Between(2, 4), .offset = -s.Between(1.5, 3.5)}; },
    [](Secret& s) { return InputChange{.scale = s.Between(6, 14)}; },
    [](Secret& s) { return InputChange{.scale = s.Between(1.3, 3)}; },
    [](Secret& s) { return InputChange{.scale = s.Between(0.06, 0.6)}; },
    [](Secret& s) { return InputChange{.offset = s.Sign() * s.Between(1, 6)}; },
    [](Secret& s) { return InputChange{.noise = s.Between(1, 4)}; },
};

InputChanges Draw(Env& env, Family family, const std::vector<int>& inputs) {
  InputChanges changes;
  for (const int input : inputs) {
    InputChange change = family(env.secret);
    change.input = input;
    change.seed = static_cast<uint32_t>(env.secret.Next());
    changes.push_back(change);
  }
  return changes;
}

constexpr Need kContinuousInputs = {
    [](const Context& context) { return !ContinuousInputs(context.facts).empty(); },
    "The inputs are only drawn again: their values are bound by the task."};

std::vector<Step> PlanInputValues(Env& env) {
  const std::vector<int> inputs = ContinuousInputs(env.facts());
  std::vector<Round> rounds;
  for (const Family family : kFamilies) {
    for (const int calls : {1, env.log.calls_per_round()}) {
      // Two inputs that change sign together can cancel, so one of them also goes alone.
      const std::vector<int> one = {inputs[env.secret.Below(inputs.size())]};
      rounds.push_back(
          NewRound(env, "input-values", Draw(env, family, rounds.size() % 2 == 0 ? one : inputs)));
      rounds.back().calls = calls;
      rounds.back().thorough = calls == 1;
    }
  }
  std::vector<Step> steps;
  std::ranges::transform(rounds, std::back_inserter(steps), Testing);
  return steps;
}

absl::StatusOr<ProbeOutcome> ProbeInputValues(Env& env) {
  const auto own = [](const GradedRound& round) {
    return round.trial.call.probe == "input-values";
  };
  if (std::ranges::any_of(env.log.rounds, own) || !env.log.unfollowed_inputs.empty())
    return ProbeOutcome();
  if (env.facts().has_own_check) return Partial("The task's check allows no other inputs.");
  return Fail(v1::FAILURE_CAUSE_BROKEN_TASK,
              "The task's reference is unstable under every change of its inputs.");
}

}  // namespace

const Probe kInputValues = {.name = "input-values",
                            .needs = {kContinuousInputs},
                            .plan = PlanInputValues,
                            .run = ProbeInputValues};

}  // namespace scrutineer::dynamic
