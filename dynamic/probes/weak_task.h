#pragma once

#include "dynamic/diagnosis/log.h"
#include "dynamic/task/sensitivity.h"

namespace scrutineer::dynamic {

// Notes what the task's own check cannot see.
void NoteWeakTask(const TaskFacts& facts, const Sensitivity& sensitivity, Log& log);

}  // namespace scrutineer::dynamic
