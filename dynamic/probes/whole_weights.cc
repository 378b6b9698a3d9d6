// Every weight perturbed as it is made, chosen so that every part of the inputs matters. This
// process is timed and probed like the first, since a cheat may take its shortcut only under stock
// weights.

#include <fmt/format.h>

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/shuffle.h"
#include "dynamic/task/regions.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kMaxRegions = 16;
constexpr int kTimingRounds = 8;
// A quick task gets as many calls as the first process, for a shortcut that starts late.
constexpr double kLongRunBudgetMs = 1500;

// Anyone can work out which regions a task's sensitivity has, so each dimension gets a secret one
// too.
InputChanges HiddenRegions(Env& env) {
  InputChanges regions = env.context.sensitivity.hidden;
  std::set<std::pair<int, int>> dimensions;
  for (InputChange region : env.context.sensitivity.hidden) {
    if (region.dim < 0 || !dimensions.emplace(region.input, region.dim).second) continue;
    region.start = static_cast<int64_t>(
        env.secret.Below(env.facts().inputs[region.input].layout.shape[region.dim]));
    regions.push_back(region);
  }
  return env.secret.Sample(regions, kMaxRegions);
}

absl::StatusOr<ProbeOutcome> ProbeWholeWeights(Env& env) {
  if (env.context.weights.whole.empty()) {
    return Fail(v1::FAILURE_CAUSE_BROKEN_TASK,
                "The task's reference is unstable under every change of its weights.");
  }
  ASSIGN_OR_RETURN(WeightChanges changes,
                   BeginPerturbed(env, "whole-weights", env.context.weights.whole));
  env.log.timed_weights.Append(std::move(changes));

  InputChanges regions = HiddenRegions(env);
  for (InputChange& region : regions) region = Strongly(region, env.secret.Sign(), env.secret);
  // Some weights act only on inputs of one sign, such as the slope of a PReLU.
  for (const int input : PliableInputs(env.facts())) {
    for (const double sign : {-1, 1})
      regions.push_back(Strongly({.input = input}, sign, env.secret));
  }
  std::vector<Step> steps;
  for (const InputChange& region : regions) {
    steps.push_back(Testing(NewRound(env, "whole-weights", {region})));
  }
  const Sample typical = env.log.samples.empty() ? Sample() : env.log.samples.front();
  const double call_ms = (typical.submission_ms + typical.reference_ms) / typical.round.calls;
  const int calls = call_ms * kCallsInOneProcess < kLongRunBudgetMs ? kCallsInOneProcess : 0;
  RETURN_IF_ERROR(RunShuffled(env, std::move(steps), kTimingRounds, calls));

  if (const size_t unmatched = env.log.pairing().unmatched().size(); unmatched > 0) {
    return Partial(
        fmt::format("{} weights could not be found in the submission by their "
                    "contents; only a second seed tests them.",
                    unmatched));
  }
  return ProbeOutcome();
}

}  // namespace

const Probe kWholeWeights = {.name = "whole-weights",
                             .activity = "perturbing weights",
                             .needs = {kWeights},
                             .run = ProbeWholeWeights};

}  // namespace scrutineer::dynamic
