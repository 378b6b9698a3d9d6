#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "scrutineer/v1/task.pb.h"
#include "support/status.h"

namespace scrutineer::intake {

// Sorted.
std::vector<std::string> BuiltInTaskNames();

// Reads nothing outside the installation, so it is safe for a name in a request. NotFound for
// any other name.
absl::StatusOr<v1::Task> ReadBuiltInTask(const std::string& name);

// The TASK of a command line: a built-in name, a problem file, a folder with task.py, a GPU MODE
// folder, or a definition. A path starts from `base`. The task has passed CheckBundle. NotFound
// means that it is none of these, so it may be a registered name, and FailedPrecondition that it is
// two of them. Any other error is a mistake in the task's files.
absl::StatusOr<v1::Task> ReadTask(const std::string& name_or_path,
                                  const std::filesystem::path& base = {});

// Before a TASK, it says that the rest is a name and no path.
inline constexpr std::string_view kNamePrefix = "name:";

// For a word that is both a path and the name of another task. `kind` is "built-in" or
// "registered".
absl::Status AmbiguousTask(const std::string& word, std::string_view kind);

// Applies a file in the format of task.toml on top of a task.
absl::Status ApplyTaskSettings(const std::string& path, v1::Task& task);

}  // namespace scrutineer::intake
