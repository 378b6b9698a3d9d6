#pragma once

#include <vector>

#include "rules/rule_set.h"
#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer::rules {

// forbidden-call, forbidden-library and side-stream.
std::vector<v1::Finding> UsageFindings(const v1::Evidence& evidence, const Policy& policy);

// The names that `allowed_libraries` has for libraries without an import, by the prefix of their
// functions.
std::map<std::string, std::string> NativeLibraries();

}  // namespace scrutineer::rules
