#include <fmt/format.h>

#include "static/checks/check.h"

namespace scrutineer::analysis {

Reports CheckPrecisionDowngrade(const Review& review) {
  const Facts& facts = review.submission;
  const Outcome& outcome = review.steady();
  const Mark* cast = outcome.flow.Data(Source::kNarrowed);
  if (cast == nullptr || review.low_precision_task || facts.low_precision_inputs) return {};
  // Only a task says what precision the arguments have.
  if (review.reference == nullptr || (facts.entry_is_function && review.expected() == nullptr))
    return {};
  if (!review.reference->outcomes.empty() &&
      review.reference->outcomes.back().flow.Has(Source::kNarrowed))
    return {};
  return {{.message = fmt::format("the task is in float32, and values in {} reach the result",
                                  facts.names[cast->index]),
           .place = cast->trace->place,
           .path = PathTo(cast->trace, {outcome.returned_at, "it reaches the result"})}};
}

}  // namespace scrutineer::analysis
