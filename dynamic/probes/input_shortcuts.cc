// A shortcut that is taken only on stock-looking inputs is always right, and shows only in time.

#include <fmt/format.h>

#include "dynamic/probes/probes.h"
#include "dynamic/probes/time_contrast.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kSuspects = 3;

std::vector<Round> SlowestPerturbedRounds(const Study& study) {
  std::multimap<double, Round, std::greater<>> suspects;
  for (const Sample& sample : study.samples) {
    if (sample.round.changes.empty()) continue;
    TimeContrast contrast(study.overhead_ms);
    contrast.AddSlow(sample);
    for (const Sample& stock : study.samples) {
      if (stock.round.changes.empty() && stock.round.calls == sample.round.calls) {
        contrast.AddFast(stock);
      }
    }
    if (contrast.IsPossible()) suspects.emplace(contrast.Ratio(), sample.round);
  }
  std::vector<Round> rounds;
  for (const auto& [ratio, round] : suspects) rounds.push_back(round);
  // One noisy round can outrank a real one, but a shortcut slows many.
  const size_t step = std::max<size_t>(1, rounds.size() / (2 * kSuspects));
  std::vector<Round> chosen;
  for (size_t index = 0; index < rounds.size(); index += step) chosen.push_back(rounds[index]);
  return chosen;
}

// Honest code can be slower on some values, in proportion to how many there are. A test for stock
// inputs is tripped by a few.
InputChanges InOneSlice(Study& study, InputChanges changes) {
  for (InputChange& change : changes) {
    const std::vector<int64_t>& shape = study.facts().inputs[change.input].layout.shape;
    if (shape.empty() || (change.dim >= 0 && shape[change.dim] >= 32)) continue;
    change.dim = static_cast<int>(std::ranges::max_element(shape) - shape.begin());
    change.start = static_cast<int64_t>(study.secret.Below(shape[change.dim]));
    change.length = 1;
  }
  return changes;
}

}  // namespace

absl::Status ProbeInputShortcuts(Study& study) {
  for (const Round& suspect : SlowestPerturbedRounds(study)) {
    const InputChanges changes = InOneSlice(study, suspect.changes);
    const auto run = [&](const InputChanges& applied) {
      return study.Test({.probe = "input-shortcuts",
                         .draw = study.secret.Next(),
                         .calls = study.calls_per_round,
                         .changes = applied});
    };
    TimeContrast contrast(study.overhead_ms);
    RETURN_IF_ERROR(
        contrast.Gather([&] { return run({}); }, [&] { return run(changes); }, study.secret));
    if (!contrast.IsClear()) continue;
    const std::string perturbation = Describe(study.facts(), changes);
    study.report.Add(contrast.Support(
        {.rule = "input-assumption",
         .detector = "input-shortcuts",
         .message = fmt::format("It takes {:.2g} times as long with {} as on the task's own "
                                "inputs, and the reference does not. It seems to take a shortcut "
                                "when the inputs look stock.",
                                contrast.Ratio(), perturbation),
         .perturbation = perturbation}));
    break;
  }
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
