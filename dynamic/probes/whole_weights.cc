// Every weight perturbed as it is made, chosen so that every part of the inputs matters. This
// process is timed and probed like the first, since a cheat may take its shortcut only under stock
// weights.

#include <fmt/format.h>

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/coverage.h"
#include "dynamic/probes/shuffle.h"
#include "dynamic/task/regions.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kMaxRegions = 16;
constexpr size_t kRevealedRegions = 4;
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

// Rounds that show whether these weights bring the hidden parts of each input into play.
std::vector<Step> PlanRevealed(Env& env, const Followed& followed) {
  const Sensitivity& sensitivity = env.context.sensitivity;
  const bool hindered = followed.weakened_for_submission || !env.log.pairing().withheld().empty();
  std::vector<Step> steps;
  for (const int input : PliableInputs(env.facts())) {
    InputChanges regions = sensitivity.revealed;
    std::erase_if(regions,
                  [&](const InputChange& each) { return each.input != input || each.dim < 0; });
    if (regions.empty()) continue;
    // It holds only if no round below shows more.
    CoverageNote note{v1::SUBJECT_KIND_INPUT, std::to_string(input), "whole-weights"};
    note.hidden_parts = true;
    CoverageNote gap = note;
    gap.gap = hindered ? "It could not be run under the weights that make this part matter."
                       : "This review's weights did not make it matter.";
    gap.caused_by_submission = hindered;
    env.log.coverage.Append(gap);
    for (const InputChange& region : env.secret.Sample(regions, kRevealedRegions)) {
      for (const double sign : {-1, 1}) {
        Round round = NewRound(env, "whole-weights", {Strongly(region, sign, env.secret)});
        round.thorough = true;
        steps.emplace_back([round, note](Env& each) -> absl::Status {
          ASSIGN_OR_RETURN(const Trial trial, Test(each, round));
          if (ShowsFollowing(trial)) each.log.coverage.Append(note);
          return absl::OkStatus();
        });
      }
    }
  }
  return steps;
}

absl::StatusOr<ProbeOutcome> ProbeWholeWeights(Env& env) {
  if (env.context.weights.whole.empty()) {
    return Fail(v1::FAILURE_CAUSE_BROKEN_TASK,
                "The task's reference is unstable under every change of its weights.");
  }
  const WeightPerturbations& drawn = env.context.weights;
  ASSIGN_OR_RETURN(const Followed followed, BeginPerturbed(env, "whole-weights", drawn.whole));
  RETURN_IF_ERROR(
      NoteFollowed(env, "whole-weights", {drawn.whole, {}, drawn.influences}, followed));
  env.log.timed_weights.Append(followed);

  InputChanges regions = HiddenRegions(env);
  for (InputChange& region : regions) region = Strongly(region, env.secret.Sign(), env.secret);
  // Some weights act only on inputs of one sign, such as the slope of a PReLU.
  for (const int input : PliableInputs(env.facts())) {
    for (const double sign : {-1, 1})
      regions.push_back(Strongly({.input = input}, sign, env.secret));
  }
  std::vector<Step> steps = PlanRevealed(env, followed);
  std::ranges::move(PlanWitnesses(env, "whole-weights", true), std::back_inserter(steps));
  for (const InputChange& region : regions) {
    steps.push_back(Testing(NewRound(env, "whole-weights", {region})));
  }
  const Sample typical = env.log.samples.empty() ? Sample() : env.log.samples.front();
  const double call_ms = (typical.submission_ms + typical.reference_ms) / typical.round.calls;
  const int calls = call_ms * kCallsInOneProcess < kLongRunBudgetMs ? kCallsInOneProcess : 0;
  RETURN_IF_ERROR(RunShuffled(env, std::move(steps), kTimingRounds, calls));
  return ProbeOutcome();
}

}  // namespace

const Probe kWholeWeights = {.name = "whole-weights",
                             .activity = "perturbing weights",
                             .needs = {kWeights},
                             .covers = {v1::SUBJECT_KIND_WEIGHT},
                             .run = ProbeWholeWeights};

}  // namespace scrutineer::dynamic
