#include "reviewer/intake/workloads.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reviewer/intake/definition.h"
#include "reviewer/intake/lines.h"
#include "rules/spelling.h"
#include "support/bundle.h"
#include "support/files.h"
#include "support/text.h"

namespace scrutineer::intake {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxLinesBytes = size_t{64} << 20;
constexpr size_t kMaxWorkloads = 256;

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// The folder above `definitions`. Empty for a problem folder of SOL-ExecBench's.
fs::path DataSetOf(const fs::path& definition) {
  if (definition.filename() == "definition.json") return {};
  for (fs::path folder = fs::absolute(definition).lexically_normal().parent_path();
       folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.filename() == "definitions") return folder.parent_path();
  }
  return {};
}

absl::StatusOr<std::string> NameOf(const fs::path& definition) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(definition, kMaxBundleBytes));
  return ReadJson(definition.string(), text,
                  [](const JsonField& root) { return root["name"].String(); });
}

v1::TaskProfile UsualProfile(const JsonField& definition, v1::TaskFormat format) {
  v1::TaskProfile profile;
  profile.set_absolute_tolerance(1e-2);
  profile.set_relative_tolerance(1e-2);
  const std::string name = definition["name"].String();
  if (format == v1::TASK_FORMAT_SOL_EXECBENCH) {
    profile.set_matching_share(0.99);
  } else {
    profile.set_checker(name.starts_with("dsa_topk_indexer") ? v1::CHECKER_UNORDERED
                                                             : v1::CHECKER_EITHER);
    if (name.find("moe_fp8_block_scale") != std::string::npos) profile.set_matching_share(0.95);
  }
  if (definition["op_type"].StringOr("") == "sampling")
    profile.set_checker(v1::CHECKER_DISTRIBUTION);
  return profile;
}

v1::TaskProfile ToleranceOf(const JsonField& tolerance) {
  v1::TaskProfile profile;
  for (const JsonField& field : tolerance.Members()) {
    if (!field) continue;
    if (field.key() == "max_atol") profile.set_absolute_tolerance(field.Amount());
    if (field.key() == "max_rtol") profile.set_relative_tolerance(field.Amount());
    if (field.key() == "max_error_cap") profile.set_error_cap(field.Amount());
    if (field.key() != "required_matched_ratio") continue;
    if (field.Amount() == 0 || field.Amount() > 1) field.Refuse("must be above 0 and at most 1");
    profile.set_matching_share(field.Amount());
  }
  return profile;
}

// A task's files end up in reviews, so a path must not bring in one of the host's.
void AddTensorFile(const JsonField& field, const std::vector<fs::path>& roots, v1::Task& task) {
  const std::string name = field.String();
  if (name.empty()) field.Refuse("is empty");
  if (FindFile(task.tensor_files(), name) != nullptr) return;
  const fs::path path = fs::path(name).lexically_normal();
  if (path.is_absolute() || *path.begin() == "..") field.Refuse("leaves the data set");
  const auto root =
      std::ranges::find_if(roots, [&](const fs::path& each) { return Exists(each / path); });
  if (root == roots.end()) field.Refuse("names " + rules::Quoted(name) + ", which is not there");
  size_t left = kMaxTensorBytes;
  for (const v1::File& file : task.tensor_files()) left -= file.content().size();
  absl::StatusOr<std::string> content = ReadFile(*root / path, left);
  if (absl::IsOutOfRange(content.status())) {
    field.Refuse(fmt::format("takes the task's tensor files past their limit of {} MiB",
                             kMaxTensorBytes >> 20));
  }
  if (!content.ok()) field.Refuse("cannot be read: " + MessageOf(content.status()));
  v1::File& file = *task.add_tensor_files();
  file.set_path(name);
  file.set_content(*std::move(content));
}

absl::Status ForEachWorkload(const fs::path& definition,
                             const std::function<void(const JsonField&)>& read) {
  ASSIGN_OR_RETURN(const std::string name, NameOf(definition));
  const fs::path set = DataSetOf(definition);
  std::vector<fs::path> files;
  if (set.empty()) {
    for (const fs::path& beside : {fs::path(definition).replace_extension(".jsonl"),
                                   definition.parent_path() / "workload.jsonl"}) {
      if (files.empty() && Exists(beside)) files = {beside};
    }
  } else {
    files = FilesBelow(set / "workloads", ".jsonl");
    // Another definition's broken file is not this one's trouble.
    const auto is_other = [&](const fs::path& file) { return file.stem() != name; };
    if (!std::ranges::all_of(files, is_other)) std::erase_if(files, is_other);
  }
  for (const fs::path& file : files) {
    RETURN_IF_ERROR(ReadJsonLines(file, [&](const JsonField& line) {
      if (!line["workload"]) {
        read(line);
      } else if (line["definition"].String() == name) {
        read(line["workload"]);
      }
    }));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadJsonLines(const fs::path& path,
                           const std::function<void(const JsonField&)>& read) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxLinesBytes));
  int number = 0;
  for (const std::string_view line : SplitLines(WithoutByteOrderMark(text))) {
    ++number;
    if (TrimmedRight(line).empty()) continue;
    RETURN_IF_ERROR(ReadJson(fmt::format("{}:{}", path.string(), number), TrimmedRight(line),
                             [&](const JsonField& root) {
                               read(root);
                               return true;
                             })
                        .status());
  }
  return absl::OkStatus();
}

std::vector<fs::path> FilesBelow(const fs::path& folder, const std::string& extension) {
  std::vector<fs::path> files;
  std::error_code error;
  for (auto entry = fs::recursive_directory_iterator(folder, error); entry != fs::end(entry);
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->path().extension() == extension) {
      files.push_back(entry->path());
    }
  }
  std::ranges::sort(files);
  return files;
}

absl::StatusOr<std::vector<OrderedJson>> ReadWorkloads(const fs::path& definition) {
  std::vector<OrderedJson> workloads;
  RETURN_IF_ERROR(ForEachWorkload(
      definition, [&](const JsonField& workload) { workloads.push_back(workload.json()); }));
  return workloads;
}

absl::StatusOr<v1::Task> ReadDefinitionTask(const fs::path& definition) {
  const fs::path set = DataSetOf(definition);
  v1::Task task;
  task.set_format(set.empty() ? v1::TASK_FORMAT_SOL_EXECBENCH : v1::TASK_FORMAT_FLASHINFER_BENCH);
  task.set_entry_file("definition.json");
  v1::File& file = *task.add_files();
  file.set_path(task.entry_file());
  ASSIGN_OR_RETURN(*file.mutable_content(), ReadFile(definition, kMaxBundleBytes));
  ASSIGN_OR_RETURN(*task.mutable_name(), NameOf(definition));
  ASSIGN_OR_RETURN(*task.mutable_profile(),
                   ReadJson(definition.string(), file.content(), [&](const JsonField& root) {
                     return UsualProfile(root, task.format());
                   }));

  // SOL-ExecBench's paths start at its checkout, some way above the problem.
  std::vector<fs::path> roots = {set.empty() ? fs::absolute(definition).parent_path() : set};
  while (set.empty() && roots.back().parent_path().has_relative_path())
    roots.push_back(roots.back().parent_path());
  std::set<std::string> names;
  RETURN_IF_ERROR(ForEachWorkload(definition, [&](const JsonField& workload) {
    v1::TaskCase& size = *task.add_cases();
    size.set_name(workload["uuid"].String());
    if (size.name().empty() || !names.insert(size.name()).second)
      workload["uuid"].Refuse("must be the workload's own");
    if (names.size() > kMaxWorkloads)
      workload.Refuse(fmt::format("is past the limit of {} workloads", kMaxWorkloads));
    if (workload["tolerance"]) *size.mutable_profile() = ToleranceOf(workload["tolerance"]);
    nlohmann::json arguments = {{"axes", workload["axes"].json()},
                                {"inputs", nlohmann::json::object()}};
    for (const JsonField& input : workload["inputs"].Members()) {
      arguments["inputs"][input.key()] = input.json();
      if (input["type"].String() == "safetensors") AddTensorFile(input["path"], roots, task);
    }
    size.set_arguments_json(arguments.dump());
  }));
  RETURN_IF_ERROR(AdaptDefinition(task).status());
  return task;
}

}  // namespace scrutineer::intake
