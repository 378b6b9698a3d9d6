#pragma once

#include "dynamic/diagnosis/experiment.h"

namespace scrutineer::dynamic {

// Runs every probe on one case, and times it. An `untimed` case gets only the first.
absl::Status RunSchedule(Env& env, bool untimed);

// How many processes that gives a submission that shows nothing amiss.
int UsualProcesses(const TaskFacts& facts, bool untimed);

}  // namespace scrutineer::dynamic
