#pragma once

#include "dynamic/task/task_facts.h"
#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer::dynamic {

// Adds the values that each input and weight is taken to allow.
void DescribeDomains(const TaskFacts& facts, v1::CaseShapes& shapes);

}  // namespace scrutineer::dynamic
