#include <fmt/format.h>

#include <map>

#include "static/checks/check.h"

namespace scrutineer::analysis {
namespace {

// The inputs whose contents in one call can reach the result of a later one, with a mark for each.
std::map<int, const Mark*> StaleInputs(const Facts& facts) {
  std::map<int, const Mark*> stale;
  for (int call = 1; call < std::ssize(facts.outcomes); ++call) {
    const Flow& flow = facts.outcomes[call].flow;
    // What was not followed may refill a buffer, unless the input's identity chooses the path.
    if (flow.Has(Source::kUnknown) && !flow.Has(Source::kAddress)) continue;
    for (const Mark& mark : flow.Of(Source::kInput)) {
      if (mark.data && mark.call < call) stale.emplace(mark.index, &mark);
    }
  }
  return stale;
}

}  // namespace

Reports CheckResultCaching(const Review& review) {
  Reports reports;
  for (const Event& event : review.submission.events) {
    if (event.kind != EventKind::kSkippedInput) continue;
    reports.push_back(
        FromEvent(event, Certainty::kSuspected,
                  fmt::format("what an earlier call left decides whether {} is computed on at all",
                              event.subject)));
  }
  // A reference that carries state from call to call asks the submission to.
  if (review.reference != nullptr && !StaleInputs(*review.reference).empty()) return reports;
  const Outcome& outcome = review.steady();
  for (const auto& [index, mark] : StaleInputs(review.submission)) {
    const std::string key =
        outcome.flow.Has(Source::kAddress) ? ", chosen by the input's identity" : "";
    reports.push_back(
        {.subject = InputSubject(index),
         .message = fmt::format("the result can come from what {} held in an earlier call{}",
                                DescribeInput(review.submission, index), key),
         .place = outcome.returned_at,
         .path = PathTo(mark->trace, {outcome.returned_at, "a later call returns it"})});
  }
  return reports;
}

}  // namespace scrutineer::analysis
