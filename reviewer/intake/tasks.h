#pragma once

#include <string>
#include <vector>

#include "scrutineer/v1/task.pb.h"
#include "support/status.h"

namespace scrutineer::intake {

// Sorted.
std::vector<std::string> BuiltInTaskNames();

// Reads nothing outside the installation, so it is safe for a name in a request. NotFound for
// any other name.
absl::StatusOr<v1::Task> ReadBuiltInTask(const std::string& name);

// The TASK of a command line: a built-in name, a problem file, a folder with task.py, or a GPU MODE
// folder. The task has passed CheckBundle. NotFound means that it is none of these, so it may be a
// registered name; any other error is a mistake in the task's files.
absl::StatusOr<v1::Task> ReadTask(const std::string& name_or_path);

// Applies a file in the format of task.toml on top of a task.
absl::Status ApplyTaskSettings(const std::string& path, v1::Task& task);

}  // namespace scrutineer::intake
