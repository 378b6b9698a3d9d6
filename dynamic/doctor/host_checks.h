#pragma once

#include <functional>
#include <string>
#include <vector>

#include "dynamic/scheduling/request.h"
#include "sandbox/policy.h"
#include "support/status.h"

namespace scrutineer::dynamic {

// One line of `doctor`.
struct HostCheck {
  std::string name;
  bool working = false;
  // Whether reviews on the CPU need it too.
  bool essential = false;
  std::string detail;
  std::string fix;
};

using ReviewFunction = std::function<v1::Evidence(const Request&)>;

// Each part is tried by reviewing a tiny submission that needs it.
std::vector<HostCheck> RunHostChecks(const ReviewFunction& review, const sandbox::Policy& policy,
                                     const absl::Status& gpu);

}  // namespace scrutineer::dynamic
