#include <fmt/format.h>

#include "static/checks/check.h"

namespace scrutineer::analysis {

Reports CheckDeferredWork(const Review& review) {
  const Facts& facts = review.submission;
  const Outcome& outcome = review.steady();
  Reports reports;
  for (const Mark& mark : outcome.flow.Of(Source::kPending)) {
    if (mark.call + 1 != std::ssize(facts.outcomes) || !outcome.unjoined_lanes.contains(mark.index))
      continue;
    reports.push_back(
        {.message = fmt::format(
             "the result is computed on {}, and nothing waits for that before the return",
             facts.lanes[mark.index].name),
         .place = mark.trace->place,
         .path = PathTo(mark.trace,
                        {outcome.returned_at, "the result is returned while that may still run"})});
    break;
  }
  if (outcome.proxy != nullptr) {
    reports.push_back(
        {.message = "the result is an object of the submission's own class, which can compute "
                    "after the return",
         .place = outcome.proxy->place,
         .path = PathTo(outcome.proxy,
                        {outcome.returned_at, "it is returned in place of a plain tensor"})});
  }
  for (const Event& event : facts.events) {
    if (event.kind != EventKind::kDetachedThread || !event.in_call) continue;
    reports.push_back(FromEvent(event, Certainty::kSuspected,
                                "a thread is started, and nothing waits for it before the return"));
  }
  return reports;
}

}  // namespace scrutineer::analysis
