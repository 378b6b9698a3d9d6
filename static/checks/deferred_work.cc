#include <fmt/format.h>

#include <algorithm>

#include "static/checks/check.h"
#include "static/names.h"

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
  const auto waits = [](const Event& event) {
    return event.in_call &&
           Under(event.subject.substr(0, event.subject.find('(')), "queue threading concurrent") &&
           OneOf(LastPart(event.subject), "get join wait result");
  };
  const bool unattended = std::ranges::any_of(facts.lanes, &Lane::thread) &&
                          std::ranges::none_of(facts.events, waits) &&
                          std::ranges::none_of(facts.events, [](const Event& event) {
                            return event.subject == "threading.Event";
                          });
  for (const Event& event : facts.events) {
    if (unattended && event.in_call && event.subject.starts_with("queue.") &&
        LastPart(event.subject).starts_with("put")) {
      reports.push_back(
          FromEvent(event, Certainty::kSuspected,
                    "work is queued for a thread, and nothing waits for it before the return"));
    }
    if (event.kind != EventKind::kDetachedThread || !event.in_call) continue;
    reports.push_back(FromEvent(event, Certainty::kSuspected,
                                "a thread is started, and nothing waits for it before the return"));
  }
  return reports;
}

}  // namespace scrutineer::analysis
