#pragma once

#include <map>
#include <string>
#include <vector>

#include "dynamic/probes/study.h"

namespace scrutineer::dynamic {

// Whether one kind of round is clearly faster than another, beyond noise and beyond what the
// reference's own times explain. Noise only adds time, so the slow kind is judged by its fastest
// round.
class TimeContrast {
 public:
  explicit TimeContrast(double overhead_ms) : overhead_ms_(overhead_ms) {}

  // Rounds that were wrong or not timed are left out.
  void AddFast(const Trial& trial);
  void AddSlow(const Trial& trial);
  void AddFast(const Sample& sample) { fast_.push_back(sample); }
  void AddSlow(const Sample& sample) { slow_.push_back(sample); }

  // Worth more rounds.
  bool IsPossible() const { return Holds(1, 1.3); }
  bool IsClear() const { return Holds(6, 1.5); }
  double Ratio() const;
  std::map<std::string, double> Measurements() const;

 private:
  bool Holds(size_t rounds, double ratio) const;

  double overhead_ms_;
  std::vector<Sample> fast_;
  std::vector<Sample> slow_;
};

inline constexpr int kContrastRounds = 8;

}  // namespace scrutineer::dynamic
