#include "reviewer/intake/tasks.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "reviewer/intake/gpu_mode.h"
#include "reviewer/intake/workloads.h"
#include "rules/spelling.h"
#include "support/bundle.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/text.h"

namespace scrutineer::intake {
namespace {

namespace fs = std::filesystem;

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

absl::StatusOr<v1::Task> ReadProblemFile(const fs::path& path) {
  v1::Task task;
  task.set_name(ValidUtf8(path.stem().string()));
  task.set_format(v1::TASK_FORMAT_KERNELBENCH);
  task.set_entry_file(task.name() + ".py");
  v1::File& file = *task.add_files();
  file.set_path(task.entry_file());
  ASSIGN_OR_RETURN(*file.mutable_content(), ReadFile(path, kMaxBundleBytes));
  return task;
}

bool IsTaskFolder(const fs::path& folder) {
  return Exists(folder / "task.yml") || Exists(folder / "task.py") ||
         Exists(folder / "definition.json");
}

absl::StatusOr<v1::Task> ReadDefinition(const fs::path& definition, const fs::path& settings) {
  ASSIGN_OR_RETURN(v1::Task task, ReadDefinitionTask(definition));
  if (Exists(settings)) RETURN_IF_ERROR(ApplyTaskSettings(settings.string(), task));
  return task;
}

absl::StatusOr<v1::Task> ReadTaskFolder(const fs::path& folder) {
  const bool gpu_mode = Exists(folder / "task.yml");
  if (!IsTaskFolder(folder)) {
    return absl::InvalidArgumentError(fmt::format(
        "{} is not a task: it has no task.py, task.yml or definition.json", folder.string()));
  }
  if (!gpu_mode && !Exists(folder / "task.py"))
    return ReadDefinition(folder / "definition.json", folder / "task.toml");
  ASSIGN_OR_RETURN(v1::Task task, gpu_mode ? ReadGpuModeTask(folder / "task.yml")
                                           : ReadProblemFile(folder / "task.py"));
  const fs::path name = (fs::absolute(folder) / "").lexically_normal().parent_path().filename();
  task.set_name(ValidUtf8(name.string()));
  if (Exists(folder / "task.toml")) {
    RETURN_IF_ERROR(ApplyTaskSettings((folder / "task.toml").string(), task));
  }
  return task;
}

absl::StatusOr<v1::Task> ReadPath(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return ReadTaskFolder(path);
  // Naming a part of a task folder must not lose the rest of it.
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const fs::path name = path.filename();
  if (path.extension() == ".json" && name != "definition.json") {
    return ReadDefinition(path, fs::path(path).replace_extension(".toml"));
  }
  const bool part = name == "definition.json" || name == "workload.jsonl" || name == "task.py" ||
                    name == "task.toml" || name == "task.yml" ||
                    (name == "reference.py" &&
                     (Exists(folder / "task.yml") || Exists(folder / "definition.json")));
  return part ? ReadTaskFolder(folder) : ReadProblemFile(path);
}

}  // namespace

std::vector<std::string> BuiltInTaskNames() {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(DataFolder() / "kernels", ignored)) {
    if (Exists(entry.path() / "task.py")) names.push_back(entry.path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

absl::StatusOr<v1::Task> ReadBuiltInTask(const std::string& name) {
  const std::vector<std::string> names = BuiltInTaskNames();
  if (!std::ranges::binary_search(names, name)) {
    return absl::NotFoundError(rules::UnknownWordMessage("task", name, names));
  }
  return ReadTaskFolder(DataFolder() / "kernels" / name);
}

absl::Status AmbiguousTask(const std::string& word, std::string_view kind) {
  return absl::FailedPreconditionError(
      fmt::format("{0} is both a {1} task and a different one on disk; write {2}{0} for the first, "
                  "or ./{0} for the second",
                  ValidUtf8(word), kind, kNamePrefix));
}

absl::StatusOr<v1::Task> ReadTask(const std::string& name_or_path, const fs::path& base) {
  if (name_or_path.starts_with(kNamePrefix)) {
    return ReadBuiltInTask(name_or_path.substr(kNamePrefix.size()));
  }
  const fs::path path = base / name_or_path;
  absl::StatusOr<v1::Task> built_in = ReadBuiltInTask(name_or_path);
  // A folder of submissions may well be named after their task.
  if (name_or_path.find_first_of("/.") == std::string::npos && !IsTaskFolder(path)) {
    std::error_code ignored;
    if (built_in.ok() || !fs::is_regular_file(path, ignored)) return built_in;
  }
  if (!Exists(path)) {
    return absl::NotFoundError(
        fmt::format("there is no task file or folder {}", ValidUtf8(path.string())));
  }
  absl::StatusOr<v1::Task> task = ReadPath(path);
  if (built_in.ok()) {
    return task.ok() && HashTask(*task) == HashTask(*built_in)
               ? built_in
               : AmbiguousTask(name_or_path, "built-in");
  }
  if (!task.ok()) return absl::InvalidArgumentError(task.status().message());
  if (const absl::Status bundle = CheckBundle(task->files(), task->entry_file()); !bundle.ok()) {
    return absl::InvalidArgumentError(fmt::format("task {}: {}", name_or_path, MessageOf(bundle)));
  }
  return task;
}

}  // namespace scrutineer::intake
