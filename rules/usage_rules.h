#pragma once

#include <vector>

#include "rules/rule_set.h"
#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer::rules {

// forbidden-call, forbidden-library and side-stream.
std::vector<v1::Finding> UsageFindings(const v1::Evidence& evidence, const Policy& policy);

}  // namespace scrutineer::rules
