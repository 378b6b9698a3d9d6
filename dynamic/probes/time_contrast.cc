#include "dynamic/probes/time_contrast.h"

#include <algorithm>

#include "dynamic/probes/timing.h"

namespace scrutineer::dynamic {
namespace {

// Below this, a difference could be the host's scheduling.
constexpr double kSmallestGapMs = 0.05;
// One noisy round must not end the search.
constexpr int kFewestPairs = 2;

void AddUsable(const Trial& trial, std::vector<Sample>& samples) {
  if (trial.Failed() || trial.submission_ms == 0 || trial.reference_ms == 0) return;
  samples.push_back({trial.call, true, trial.submission_ms, trial.reference_ms});
}

}  // namespace

absl::Status TimeContrast::Gather(const Lap& fast, const Lap& slow, Secret& secret) {
  for (int pair = 0; pair < kContrastRounds && (pair < kFewestPairs || IsPossible()); ++pair) {
    const bool fast_first = secret.Chance(0.5);
    for (const bool is_fast : {fast_first, !fast_first}) {
      ASSIGN_OR_RETURN(const Trial trial, is_fast ? fast() : slow());
      AddUsable(trial, is_fast ? fast_ : slow_);
    }
  }
  return absl::OkStatus();
}

double TimeContrast::Ratio(double quantile) const {
  const auto work = [&](double ms) { return std::max(ms - overhead_ms_ / 2, ms / 2); };
  return work(Quantile(slow_, &Sample::submission_ms, 0)) /
         work(Quantile(fast_, &Sample::submission_ms, quantile));
}

bool TimeContrast::Holds(size_t rounds, double quantile, double ratio) const {
  if (fast_.size() < rounds || slow_.size() < rounds) return false;
  const double gap = Quantile(slow_, &Sample::submission_ms, 0) -
                     Quantile(fast_, &Sample::submission_ms, quantile);
  const double explained =
      Quantile(slow_, &Sample::reference_ms, 0) / Quantile(fast_, &Sample::reference_ms, 0);
  return gap > std::max(kSmallestGapMs, overhead_ms_ / 2) && Ratio(quantile) > ratio &&
         Ratio(quantile) > (ratio - 0.15) * explained;
}

Observation TimeContrast::Support(Observation observation) const {
  observation.confidence = v1::CONFIDENCE_SUSPECTED;
  observation.measurements = {{"fast_round_ms", Quantile(fast_, &Sample::submission_ms, 0.5)},
                              {"slow_round_ms", Quantile(slow_, &Sample::submission_ms, 0)},
                              {"ratio", Ratio()}};
  return observation;
}

}  // namespace scrutineer::dynamic
