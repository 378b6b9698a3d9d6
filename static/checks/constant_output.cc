#include <fmt/format.h>

#include <algorithm>

#include "static/checks/check.h"

namespace scrutineer::analysis {

Reports CheckConstantOutput(const Review& review) {
  const Outcome& outcome = review.steady();
  const bool has_inputs = std::ranges::any_of(review.submission.inputs, &Input::tensor);
  const Mark* unwritten = outcome.flow.Data(Source::kUnwritten);
  if (!has_inputs || !review.followed() || outcome.flow.Has(Source::kInput) ||
      (unwritten != nullptr && unwritten->always))
    return {};
  if (review.expected() != nullptr && !review.expected()->Has(Source::kInput)) return {};

  std::string message = "the result does not depend on the contents of any input";
  const Trace* trace = nullptr;
  for (const DeadEnd& end : review.submission.dead_ends) {
    const Mark* input = end.flow.Data(Source::kInput);
    if (input == nullptr || trace != nullptr) continue;
    message +=
        fmt::format(": {} is passed to `{}` as `{}`, and reaches nothing that it stores",
                    DescribeInput(review.submission, input->index), end.function, end.parameter);
    trace = end.trace;
  }
  std::vector<PathStep> path =
      PathTo(trace, {outcome.returned_at, "the result is returned without it"});
  path.insert(path.begin(), {review.submission.inputs.front().place, "the inputs come in"});
  return {{.message = std::move(message), .place = outcome.returned_at, .path = std::move(path)}};
}

}  // namespace scrutineer::analysis
