#pragma once

#include <vector>

#include "dynamic/dynamic_stage.h"
#include "sandbox/policy.h"

namespace scrutineer::dynamic {

// What `doctor` prints. Each part is tried by reviewing a tiny submission that needs it.
std::vector<Diagnosis> CheckHost(DynamicStage& stage, const sandbox::Policy& policy,
                                 const absl::Status& gpu);

}  // namespace scrutineer::dynamic
