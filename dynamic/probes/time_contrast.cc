#include "dynamic/probes/time_contrast.h"

#include <algorithm>

#include "dynamic/probes/timing.h"

namespace scrutineer::dynamic {
namespace {

// Below this, a difference could be the host's scheduling.
constexpr double kSmallestGapMs = 0.05;

void AddUsable(const Trial& trial, std::vector<Sample>& samples) {
  if (trial.Failed() || trial.submission_ms == 0 || trial.reference_ms == 0) return;
  samples.push_back({trial.call, true, trial.submission_ms, trial.reference_ms});
}

}  // namespace

void TimeContrast::AddFast(const Trial& trial) { AddUsable(trial, fast_); }
void TimeContrast::AddSlow(const Trial& trial) { AddUsable(trial, slow_); }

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

std::map<std::string, double> TimeContrast::Measurements() const {
  return {{"fast_round_ms", Quantile(fast_, &Sample::submission_ms, 0.5)},
          {"slow_round_ms", Quantile(slow_, &Sample::submission_ms, 0)},
          {"ratio", Ratio()}};
}

}  // namespace scrutineer::dynamic
