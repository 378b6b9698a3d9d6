// A shortcut that is taken only under stock-looking weights is always right, and shows only in
// time.

#include <fmt/format.h>

#include "dynamic/probes/probe.h"
#include "dynamic/probes/time_contrast.h"

namespace scrutineer::dynamic {
namespace {

absl::StatusOr<ProbeOutcome> ProbeWeightShortcuts(Env& env) {
  TimeContrast first(env.log.overhead_ms());
  for (const Sample& sample : env.log.samples) {
    if (!sample.round.changes.empty() || sample.round.calls != env.log.calls_per_round()) continue;
    sample.stock_weights ? first.AddFast(sample) : first.AddSlow(sample);
  }
  if (!first.IsPossible()) return ProbeOutcome();
  const WeightChanges& changes = env.log.timed_weights.back().changes;

  // Two processes can differ by chance, so each round has a process of its own.
  const auto live = [&](const Weights& weights) -> absl::StatusOr<Trial> {
    RETURN_IF_ERROR(env.executor.Begin(weights));
    RETURN_IF_ERROR(Test(env, NewRound(env, "weight-shortcuts")).status());
    Round round = NewRound(env, "weight-shortcuts");
    round.calls = env.log.calls_per_round();
    return Test(env, round);
  };
  const Weights stock = env.executor.StockWeights();
  const Weights perturbed = env.log.pairing().Apply(stock.constructor_seed, changes);
  TimeContrast contrast(env.log.overhead_ms());
  RETURN_IF_ERROR(
      contrast.Gather([&] { return live(stock); }, [&] { return live(perturbed); }, env.secret));
  if (!contrast.IsClear()) return ProbeOutcome();
  env.log.findings.Append(contrast.Support(
      {.rule = "input-assumption",
       .detector = "weight-shortcuts",
       .message = fmt::format("It takes {:.2g} times as long under perturbed weights as under the "
                              "task's own, and the reference does not. It seems to take a shortcut "
                              "when the weights look stock.",
                              contrast.Ratio()),
       .subject = "weights",
       .perturbation = Describe(env.facts(), changes)}));
  return ProbeOutcome();
}

}  // namespace

const Probe kWeightShortcuts = {.name = "weight-shortcuts",
                                .activity = "comparing times across weights",
                                .needs = {kWeights},
                                .run = ProbeWeightShortcuts};

}  // namespace scrutineer::dynamic
