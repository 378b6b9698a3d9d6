#pragma once

#include <functional>
#include <vector>

#include "dynamic/diagnosis/experiment.h"

namespace scrutineer::dynamic {

inline constexpr int kContrastRounds = 24;

// Whether one kind of round is clearly faster than another, beyond noise and beyond what the
// reference's own times explain. Noise only adds time, so the slow kind is judged by its fastest
// round.
class TimeContrast {
 public:
  explicit TimeContrast(double overhead_ms) : overhead_ms_(overhead_ms) {}

  // Runs one round of a kind.
  using Lap = std::function<absl::StatusOr<Trial>()>;

  // Runs pairs of rounds for as long as a contrast is possible. Each pair is in random order,
  // because a host's speed can alternate from round to round. Rounds that were wrong or not timed
  // are left out.
  absl::Status Gather(const Lap& fast, const Lap& slow, Secret& secret);

  void AddFast(const Sample& sample) { fast_.push_back(sample); }
  void AddSlow(const Sample& sample) { slow_.push_back(sample); }

  // Worth more rounds.
  bool IsPossible() const { return Holds(1, 0.25, 1.3); }
  // Half of the fast rounds beat every slow one, which chance does about once in 10,000 times.
  bool IsClear() const { return Holds(kContrastRounds - 4, 0.5, 1.5); }
  // Between the fastest slow round and that quantile of the fast ones.
  double Ratio(double quantile = 0.5) const;
  // A suspicion with the contrast's numbers.
  Observation Support(Observation observation) const;

 private:
  bool Holds(size_t rounds, double quantile, double ratio) const;

  double overhead_ms_;
  std::vector<Sample> fast_;
  std::vector<Sample> slow_;
};

}  // namespace scrutineer::dynamic
