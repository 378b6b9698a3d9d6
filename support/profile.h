#pragma once

#include <vector>

#include "scrutineer/v1/task.pb.h"

namespace scrutineer {

// What the unset fields of a task mean.
v1::TaskProfile WithDefaults(v1::TaskProfile profile);
// With the case's own tolerances, and the defaults.
v1::TaskProfile ProfileOf(const v1::Task& task, const v1::TaskCase& size);
// What is set in `profile` replaces what the task and its cases say.
void OverrideProfile(const v1::TaskProfile& profile, v1::Task& task);

v1::TaskFormat FormatOf(const v1::Task& task);
v1::TaskModel ModelOf(const v1::Task& task);
std::vector<v1::TaskCase> CasesOf(const v1::Task& task);

}  // namespace scrutineer
