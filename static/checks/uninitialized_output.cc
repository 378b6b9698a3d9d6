#include "static/checks/check.h"

namespace scrutineer::analysis {

Reports CheckUninitializedOutput(const Review& review) {
  const Outcome& outcome = review.steady();
  const Mark* unwritten = outcome.flow.Data(Source::kUnwritten);
  if (unwritten == nullptr || !unwritten->always || !review.followed()) return {};
  if (review.expected() != nullptr && review.expected()->Has(Source::kUnwritten)) return {};
  std::vector<PathStep> path =
      PathTo(unwritten->trace, {outcome.returned_at, "it reaches the result"});
  const Place allocation = path.front().place;
  return {{.message = "memory that nothing has written reaches the result",
           .place = allocation,
           .path = std::move(path)}};
}

}  // namespace scrutineer::analysis
