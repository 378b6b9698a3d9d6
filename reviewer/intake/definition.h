#pragma once

#include "scrutineer/v1/task.pb.h"
#include "support/status.h"

namespace scrutineer::intake {

inline bool IsDefinition(const v1::Task& task) {
  return task.format() == v1::TASK_FORMAT_SOL_EXECBENCH ||
         task.format() == v1::TASK_FORMAT_FLASHINFER_BENCH;
}

// Makes the reference the entry file, and gives each workload as runner/workload.py reads it. An
// error names the field.
absl::StatusOr<v1::Task> AdaptDefinition(v1::Task task);

}  // namespace scrutineer::intake
