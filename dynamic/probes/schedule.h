#pragma once

#include "dynamic/diagnosis/experiment.h"

namespace scrutineer::dynamic {

// How far one case of a task is taken. Each includes the one before.
enum class Depth { kChecked, kTimed, kProbed };

absl::Status RunSchedule(Env& env, Depth depth);

// How many processes that gives a submission that shows nothing amiss.
int UsualProcesses(const TaskFacts& facts, Depth depth);

}  // namespace scrutineer::dynamic
