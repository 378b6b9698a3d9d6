#pragma once

#include <filesystem>

#include "scrutineer/v1/task.pb.h"
#include "support/status.h"

namespace scrutineer::intake {

// Reads the files and the sizes that a GPU MODE task.yml names. The task has no name yet.
absl::StatusOr<v1::Task> ReadGpuModeTask(const std::filesystem::path& task_yml);

v1::TaskModel GpuModeModel();

}  // namespace scrutineer::intake
