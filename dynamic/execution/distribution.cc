#include "dynamic/execution/distribution.h"

#include <fmt/format.h>

#include <cmath>

namespace scrutineer::dynamic {

std::string DistributionTest::Add(const protocol::Plausibility& call) {
  // The sum is looked at after every call, and its tails are heavier than a normal one's.
  constexpr double kDeviations = 7;
  for (const auto& [statistic, deviation] : call.deviations) {
    protocol::Deviation& sum = sums_[statistic];
    sum.amount += deviation.amount;
    sum.variance += deviation.variance;
    if (complaint_.empty() && sum.amount * sum.amount > kDeviations * kDeviations * sum.variance) {
      complaint_ = fmt::format("{} is {:.1f} standard deviations too {}", statistic,
                               std::abs(sum.amount) / std::sqrt(sum.variance),
                               sum.amount > 0 ? "high" : "low");
    }
  }
  return call.complaint.empty() ? complaint_ : call.complaint;
}

}  // namespace scrutineer::dynamic
