#include "dynamic/diagnosis/log.h"

#include <algorithm>

namespace scrutineer::dynamic {
namespace {

double Roughness(const Gap& gap) {
  return gap.noise < 0 ? 0 : gap.error / (gap.noise + 1e-6 * gap.magnitude + 1e-30);
}

}  // namespace

std::map<std::string, double> MeasurementsOf(const Gap& gap) {
  std::map<std::string, double> numbers = {
      {"error", gap.error}, {"allowed", gap.allowed}, {"output_magnitude", gap.magnitude}};
  if (gap.noise >= 0) numbers["reference_noise"] = gap.noise;
  if (gap.non_finite > 0) numbers["non_finite"] = static_cast<double>(gap.non_finite);
  if (gap.reference_moved >= 0) {
    numbers["reference_moved"] = gap.reference_moved;
    numbers["submission_moved"] = gap.submission_moved;
  }
  return numbers;
}

bool Log::Has(const std::string& rule) const {
  return std::ranges::count(findings, rule, &Observation::rule) > 0;
}

bool Log::ChangesUnfollowedInput(const Round& round) const {
  return std::ranges::any_of(round.changes, [&](const InputChange& change) {
    return std::ranges::count(unfollowed_inputs, change.input) > 0;
  });
}

double Log::overhead_ms() const {
  if (idle_ms.empty()) return 0;
  std::vector<double> latest(idle_ms.end() - std::min(idle_ms.size(), kIdleRounds), idle_ms.end());
  std::ranges::sort(latest);
  return latest[latest.size() / 2];
}

double Log::stock_error() const {
  double largest = 0;
  for (const GradedRound& round : rounds) {
    if (!round.stock_weights || !round.trial.call.changes.empty() || round.trial.Failed()) continue;
    for (const Gap& gap : round.trial.gaps) largest = std::max(largest, gap.RelativeError());
  }
  return largest;
}

Gap Log::roughest(const std::vector<Layout>& outputs, double harmless, bool any_weights) const {
  Gap found;
  for (const GradedRound& round : rounds) {
    if (!(round.stock_weights || any_weights) || round.trial.Failed()) continue;
    for (size_t index = 0; index < round.trial.gaps.size(); ++index) {
      const Gap& gap = round.trial.gaps[index];
      if (gap.RelativeError() <= harmless || (!round.stock_weights && gap.outside == 0)) continue;
      if (IsFloat(outputs[index]) && Roughness(gap) > Roughness(found)) found = gap;
    }
  }
  return found;
}

}  // namespace scrutineer::dynamic
