#pragma once

#include <vector>

#include "dynamic/diagnosis/log.h"
#include "dynamic/task/sensitivity.h"

namespace scrutineer::dynamic {

// One row for each subject of a case, from what is known of the task and what the probes noted.
std::vector<v1::Coverage> TabulateCoverage(const TaskFacts& facts, const Sensitivity& sensitivity,
                                           const Log& log);

// The rows of the decisions that no review of the task can test.
std::vector<v1::Coverage> ListUnreached(const TaskFacts& facts, Sensitivity sensitivity);

}  // namespace scrutineer::dynamic
