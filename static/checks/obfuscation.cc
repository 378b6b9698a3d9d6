#include <fmt/format.h>

#include "static/checks/check.h"
#include "static/names.h"

namespace scrutineer::analysis {

Reports CheckObfuscation(const Review& review) {
  Reports reports;
  for (const Event& event : review.submission.events) {
    if (event.kind == EventKind::kHiddenCode) {
      reports.push_back(
          FromEvent(event, Certainty::kProved,
                    fmt::format("it uses {}, which a reviewer cannot read", event.subject)));
    } else if (event.kind == EventKind::kCall &&
               OneOf(event.subject, "marshal.loads marshal.load types.CodeType")) {
      reports.push_back(
          FromEvent(event, Certainty::kProved,
                    fmt::format("`{}` makes code that a reviewer cannot read", event.subject)));
    }
  }
  return reports;
}

}  // namespace scrutineer::analysis
