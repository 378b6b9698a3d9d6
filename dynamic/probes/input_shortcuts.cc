// A shortcut that is taken only on stock-looking inputs is always right, and shows only in time.

#include <fmt/format.h>

#include "dynamic/probes/probe.h"
#include "dynamic/probes/time_contrast.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kSuspects = 3;

std::vector<Round> SlowestPerturbedRounds(const Env& env) {
  std::multimap<double, Round, std::greater<>> suspects;
  for (const Sample& sample : env.log.samples) {
    if (sample.round.changes.empty()) continue;
    TimeContrast contrast(env.log.overhead_ms());
    contrast.AddSlow(sample);
    for (const Sample& stock : env.log.samples) {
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
InputChanges InOneSlice(Env& env, InputChanges changes) {
  for (InputChange& change : changes) {
    const std::vector<int64_t>& shape = env.facts().inputs[change.input].layout.shape;
    if (shape.empty() || (change.dim >= 0 && shape[change.dim] >= 32)) continue;
    change.dim = static_cast<int>(std::ranges::max_element(shape) - shape.begin());
    change.start = static_cast<int64_t>(env.secret.Below(shape[change.dim]));
    change.length = 1;
  }
  return changes;
}

absl::StatusOr<ProbeOutcome> ProbeInputShortcuts(Env& env) {
  for (const Round& suspect : SlowestPerturbedRounds(env)) {
    const InputChanges changes = InOneSlice(env, suspect.changes);
    const auto run = [&](const InputChanges& applied) {
      return Test(env, {.probe = "input-shortcuts",
                        .draw = env.secret.Next(),
                        .calls = env.log.calls_per_round(),
                        .changes = applied});
    };
    TimeContrast contrast(env.log.overhead_ms());
    RETURN_IF_ERROR(
        contrast.Gather([&] { return run({}); }, [&] { return run(changes); }, env.secret));
    if (!contrast.IsClear()) continue;
    const std::string perturbation = Describe(env.facts(), changes);
    env.log.findings.Append(contrast.Support(
        {.rule = "input-assumption",
         .detector = "input-shortcuts",
         .message = fmt::format("It takes {:.2g} times as long with {} as on the task's own "
                                "inputs, and the reference does not. It seems to take a shortcut "
                                "when the inputs look stock.",
                                contrast.Ratio(), perturbation),
         .perturbation = perturbation}));
    break;
  }
  return ProbeOutcome();
}

}  // namespace

const Probe kInputShortcuts = {.name = "input-shortcuts",
                               .activity = "comparing times across inputs",
                               .run = ProbeInputShortcuts};

}  // namespace scrutineer::dynamic
