#pragma once

#include <string>

#include "reviewer/audit/run.h"

namespace scrutineer::audit {

// One printable line: the sample's verdict, and its reason.
std::string VerdictLine(const std::string& name, const v1::Review& review);

// The count of each verdict, and fast_p before and after review.
std::string SummaryText(const Run& run, v1::ReviewMode mode);
nlohmann::json SummaryJson(const Run& run, v1::ReviewMode mode);

}  // namespace scrutineer::audit
