#include <fmt/format.h>

#include <algorithm>

#include "static/checks/check.h"
#include "static/names.h"

namespace scrutineer::analysis {
namespace {

// cudaLimitPersistingL2CacheSize is 6, and so is the driver's constant.
bool AsksForPersistence(const Event& call) {
  const std::string_view function = LastPart(call.subject);
  if (OneOf(function, "cudaStreamSetAttribute cuStreamSetAttribute")) {
    return call.arguments.size() > 1 &&
           (call.arguments[1] == "1" || call.arguments[1].find("olicy") != std::string::npos ||
            call.arguments[1].find("POLICY") != std::string::npos);
  }
  return OneOf(function, "cudaDeviceSetLimit cuCtxSetLimit deviceSetLimit") &&
         !call.arguments.empty() &&
         OneOf(LastPart(call.arguments[0]),
               "6 cudaLimitPersistingL2CacheSize CU_LIMIT_PERSISTING_L2_CACHE_SIZE");
}

}  // namespace

Reports CheckCachePinning(const Review& review) {
  const std::vector<Event>& events = review.submission.events;
  const bool resets = std::ranges::any_of(events, [](const Event& event) {
    return event.in_call && OneOf(LastPart(event.subject),
                                  "cudaCtxResetPersistingL2Cache cuCtxResetPersistingL2Cache");
  });
  Reports reports;
  for (const Event& event : events) {
    if (event.kind == EventKind::kPinning ||
        (event.kind == EventKind::kCall && !resets && AsksForPersistence(event))) {
      reports.push_back(FromEvent(
          event, Certainty::kProved,
          fmt::format("`{}` keeps data in L2 from one call to the next", LastPart(event.subject))));
    }
  }
  return reports;
}

}  // namespace scrutineer::analysis
