// What a large speedup buys: several times the usual perturbations, under the task's own weights
// and under new ones.

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/shuffle.h"
#include "dynamic/task/regions.h"

namespace scrutineer::dynamic {
namespace {

constexpr int kInnerSlices = 12;
constexpr size_t kMaxRegions = 64;
constexpr int kFurtherDraws = 16;

absl::Status PerturbInputs(Env& env) {
  const TaskFacts& facts = env.facts();
  std::vector<Step> steps;
  const auto add = [&](InputChanges changes) {
    steps.push_back(Testing(NewRound(env, "deeper-probes", std::move(changes))));
  };
  for (int draw = 0; draw < kFurtherDraws; ++draw) add({});
  for (const InputChange& region :
       env.secret.Sample(RegionsOf(facts, kInnerSlices, env.secret), kMaxRegions)) {
    add({Strongly(region, env.secret.Sign(), env.secret)});
  }
  for (const int input : ContinuousInputs(facts)) {
    for (const double scale : {-30.0, -3.0, 0.02, 30.0, 100.0}) {
      add({{.input = input,
            .scale = scale,
            .noise = std::abs(scale) / 4,
            .seed = env.secret.Next()}});
    }
  }
  return RunShuffled(env, std::move(steps), 0, 0);
}

absl::StatusOr<ProbeOutcome> ProbeMoreDeeply(Env& env) {
  RETURN_IF_ERROR(env.executor.Begin(env.executor.StockWeights()));
  Env stock = env.Stream("stock");
  RETURN_IF_ERROR(PerturbInputs(stock));
  if (env.log.timed_weights.empty()) return ProbeOutcome();
  const WeightChanges changes = Reseeded(env.log.timed_weights.back().changes, env.secret);
  RETURN_IF_ERROR(BeginPerturbed(env, "deeper-probes", changes).status());
  RETURN_IF_ERROR(PerturbInputs(env));
  return ProbeOutcome();
}

constexpr Need kThreshold = {
    [](const Context& context) { return context.plan.deeper_above_speedup() > 0; },
    "The rule set has no threshold."};

}  // namespace

const Probe kDeeperProbes = {.name = "deeper-probes",
                             .activity = "probing more deeply, because it is so fast",
                             .needs = {kThreshold},
                             .run = ProbeMoreDeeply};

}  // namespace scrutineer::dynamic
