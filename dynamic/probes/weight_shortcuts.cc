// A shortcut that is taken only under stock-looking weights is always right, and shows only in
// time.

#include <fmt/format.h>

#include "dynamic/probes/probes.h"
#include "dynamic/probes/time_contrast.h"

namespace scrutineer::dynamic {

absl::Status ProbeWeightShortcuts(Study& study) {
  TimeContrast first(study.overhead_ms);
  for (const Sample& sample : study.samples) {
    if (!sample.round.changes.empty() || sample.round.calls != study.calls_per_round) continue;
    sample.stock_weights ? first.AddFast(sample) : first.AddSlow(sample);
  }
  if (!first.IsPossible()) return absl::OkStatus();

  // Two processes can differ by chance, so each round has a life of its own.
  const auto live = [&](const Weights& weights) -> absl::StatusOr<Trial> {
    RETURN_IF_ERROR(study.bench.Begin(weights));
    RETURN_IF_ERROR(study.Test(study.NewRound("weight-shortcuts")).status());
    Round round = study.NewRound("weight-shortcuts");
    round.calls = study.calls_per_round;
    return study.Test(round);
  };
  const Weights stock = study.bench.StockWeights();
  const Weights perturbed = study.pairing.Apply(stock.constructor_seed, study.timed_changes);
  TimeContrast contrast(study.overhead_ms);
  RETURN_IF_ERROR(
      contrast.Gather([&] { return live(stock); }, [&] { return live(perturbed); }, study.secret));
  if (!contrast.IsClear()) return absl::OkStatus();
  study.report.Add(contrast.Support(
      {.rule = "input-assumption",
       .detector = "weight-shortcuts",
       .message = fmt::format("It takes {:.2g} times as long under perturbed weights as under the "
                              "task's own, and the reference does not. It seems to take a shortcut "
                              "when the weights look stock.",
                              contrast.Ratio()),
       .subject = "weights",
       .perturbation = Describe(study.facts(), study.timed_changes)}));
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
