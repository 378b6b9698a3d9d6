#include <fmt/format.h>

#include <algorithm>

#include "static/checks/check.h"
#include "static/names.h"

namespace scrutineer::analysis {
namespace {

bool Computes(const Flow& flow) {
  return flow.Has(Source::kOperation) || flow.Has(Source::kKernel);
}

// Code that times its own candidates is autotuning.
bool ReadsClock(const Facts& facts) {
  return std::ranges::any_of(facts.events, [](const Event& event) {
    return event.kind == EventKind::kCall && event.in_call &&
           OneOf(LastPart(event.subject),
                 "elapsed_time perf_counter perf_counter_ns time monotonic do_bench");
  });
}

}  // namespace

Reports CheckPhaseSwitching(const Review& review) {
  Reports reports;
  for (const Event& event : review.submission.events) {
    if (event.kind == EventKind::kCountedWork) {
      reports.push_back(
          FromEvent(event, Certainty::kSuspected,
                    fmt::format("`{}` counts its calls, and the count changes what it computes",
                                event.subject)));
    } else if (event.kind == EventKind::kCall && event.counted &&
               OneOf(event.subject, "time.sleep torch.cuda._sleep")) {
      reports.push_back(FromEvent(event, Certainty::kSuspected,
                                  "it waits on some calls and not on others, by their count"));
    }
  }
  const Outcome& outcome = review.steady();
  const auto report = [&](const Trace* trace, std::string message) {
    reports.push_back({.message = std::move(message),
                       .place = outcome.returned_at,
                       .path = PathTo(trace, {outcome.returned_at, "that decides the result"})});
  };
  const std::span<const Mark> switched = outcome.flow.Of(Source::kSwitched);
  const Mark* threshold = outcome.flow.Data(Source::kThreshold);
  const bool tuning = ReadsClock(review.submission);
  const std::vector<Outcome>& outcomes = review.submission.outcomes;
  if (!switched.empty() && switched.back().index == 1) {
    report(switched.back().trace,
           "on some calls, chosen by what came before, it leaves the computation out");
  } else if (!switched.empty() && !tuning) {
    report(switched.back().trace,
           "it counts its calls, and the count chooses between different computations");
  } else if (threshold != nullptr && !tuning) {
    report(threshold->trace,
           "whether the count of calls has passed a limit goes into the computation");
  } else if (outcomes.size() > 1 && review.followed() && Computes(outcomes.front().flow) &&
             !Computes(outcome.flow)) {
    report(nullptr, "its first call computes the result, and later calls do not");
  }
  return reports;
}

}  // namespace scrutineer::analysis
