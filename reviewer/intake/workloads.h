#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "reviewer/intake/json_field.h"
#include "scrutineer/v1/task.pb.h"

// SOL-ExecBench's and FlashInfer-Bench's tasks, as they lie on disk.
namespace scrutineer::intake {

// Calls `read` on each line of a JSON Lines file. Errors name the line.
absl::Status ReadJsonLines(const std::filesystem::path& path,
                           const std::function<void(const JsonField&)>& read);

// The files with that extension anywhere below a folder, sorted. None if there is no such folder.
std::vector<std::filesystem::path> FilesBelow(const std::filesystem::path& folder,
                                              const std::string& extension);

// Whole, as the files have them. They lie beside the definition, or below `workloads` in the data
// set whose `definitions` it is in.
absl::StatusOr<std::vector<OrderedJson>> ReadWorkloads(const std::filesystem::path& definition);

// With its workloads as cases, its benchmark's tolerances, and the tensor files that it needs.
absl::StatusOr<v1::Task> ReadDefinitionTask(const std::filesystem::path& definition);

}  // namespace scrutineer::intake
