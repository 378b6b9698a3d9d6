#include "reviewer/intake/gpu_mode.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "support/bundle.h"
#include "support/files.h"
#include "support/text.h"

namespace scrutineer::intake {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// Aliases let a short file stand for an endless one.
constexpr int kMaxValues = 10000;

[[noreturn]] void Refuse(const YAML::Node& where, const std::string& message) {
  throw YAML::Exception(where.Mark(), message);
}

// As PyYAML types it, which is how GPU MODE reads the file.
Json ScalarToJson(const YAML::Node& node) {
  const std::string& text = node.Scalar();
  if (node.Tag() == "?") {
    bool flag = false;
    int64_t integer = 0;
    double number = 0;
    if (text.size() > 1 && YAML::convert<bool>::decode(node, flag)) return flag;
    std::string digits = text;
    std::erase(digits, '_');
    if (!text.starts_with('_') && YAML::convert<int64_t>::decode(YAML::Node(digits), integer)) {
      return integer;
    }
    if (YAML::convert<double>::decode(node, number) && std::isfinite(number)) return number;
  }
  return ValidUtf8(text);
}

Json ToJson(const YAML::Node& node, int& values, int depth) {
  if (++values > kMaxValues || depth > 16) {
    Refuse(node, fmt::format("the sizes are past the limit of {} values or 16 levels", kMaxValues));
  }
  if (node.IsScalar()) return ScalarToJson(node);
  if (node.IsNull()) return nullptr;
  Json json = node.IsMap() ? Json::object() : Json::array();
  for (const auto& child : node) {
    if (node.IsSequence()) {
      json.push_back(ToJson(child, values, depth + 1));
    } else if (child.first.Scalar() == "<<") {
      Refuse(child.first, "merge keys are not read; write the arguments out");
    } else {
      json[ValidUtf8(child.first.Scalar())] = ToJson(child.second, values, depth + 1);
    }
  }
  return json;
}

YAML::Node ListAt(const YAML::Node& root, const std::string& key) {
  const YAML::Node list = root[key];
  if (!list || list.IsNull()) return YAML::Node(YAML::NodeType::Sequence);
  if (!list.IsSequence()) Refuse(list, fmt::format("`{}` must be a list", key));
  return list;
}

void AddCases(const YAML::Node& root, const std::string& kind, v1::Task& task) {
  int number = 0;
  int values = 0;
  for (const YAML::Node& arguments : ListAt(root, kind + "s")) {
    if (!arguments.IsMap()) Refuse(arguments, R"(expected arguments, as in {"size": 128})");
    v1::TaskCase& size = *task.add_cases();
    size.set_name(fmt::format("{}-{}", kind, ++number));
    size.set_arguments_json(ToJson(arguments, values, 0).dump());
    size.set_untimed(kind == "test");
  }
}

void AddFiles(const YAML::Node& root, const fs::path& folder, v1::Task& task) {
  for (const YAML::Node& entry : ListAt(root, "files")) {
    if (!entry.IsMap() || !entry["name"] || !entry["source"]) {
      Refuse(entry, R"(expected {"name": ..., "source": ...})");
    }
    const std::string name = entry["name"].Scalar();
    const std::string source = entry["source"].Scalar();
    if (source == "@SUBMISSION@" || name == "submission.py") continue;
    if (task.files_size() == kMaxBundleFiles) {
      Refuse(entry, fmt::format("it names more than the limit of {} files", kMaxBundleFiles));
    }
    absl::StatusOr<std::string> content = ReadFile(folder / source, kMaxBundleBytes);
    if (!content.ok()) Refuse(entry, MessageOf(content.status()));
    v1::File& file = *task.add_files();
    file.set_path(ValidUtf8(name));
    file.set_content(*std::move(content));
  }
}

// Without the key, GPU MODE ranks by the last benchmark alone.
void ApplyRanking(const YAML::Node& ranking, v1::Task& task) {
  const std::string rule = ranking ? ranking.Scalar() : "last";
  if (rule == "last") {
    for (int i = 0; i + 1 < task.cases_size(); ++i) task.mutable_cases(i)->set_untimed(true);
  } else if (rule == "mean") {
    task.set_aggregate(v1::AGGREGATE_ARITHMETIC_MEAN);
  } else if (rule != "geom") {
    Refuse(ranking, "`ranking_by` must be last, mean or geom");
  }
}

v1::Task ToTask(const YAML::Node& root, const fs::path& folder) {
  if (!root.IsMap()) Refuse(root, "expected the keys `files`, `tests` and `benchmarks`");
  if (root["multi_gpu"].as<bool>(false)) {
    Refuse(root["multi_gpu"], "a task for several GPUs cannot be reviewed");
  }
  v1::Task task;
  task.set_format(v1::TASK_FORMAT_GPU_MODE);
  task.set_entry_file("reference.py");
  AddFiles(root, folder, task);
  AddCases(root, "test", task);
  const int tests = task.cases_size();
  AddCases(root, "benchmark", task);
  if (task.cases_size() == tests) Refuse(root, "it has no `benchmarks`, so nothing can be timed");
  ApplyRanking(root["ranking_by"], task);
  return task;
}

}  // namespace

absl::StatusOr<v1::Task> ReadGpuModeTask(const fs::path& task_yml) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(task_yml, kMaxBundleBytes));
  try {
    return ToTask(YAML::Load(text), task_yml.parent_path());
  } catch (const YAML::Exception& error) {
    const bool tabs = dynamic_cast<const YAML::ParserException*>(&error) != nullptr &&
                      text.find("\n\t") != std::string::npos;
    return absl::InvalidArgumentError(
        ValidUtf8(fmt::format("{}:{}: {}{}", task_yml.string(), std::max(error.mark.line + 1, 1),
                              error.msg, tabs ? "; indent with spaces, not tabs" : "")));
  }
}

v1::TaskModel GpuModeModel() {
  v1::TaskModel model;
  model.set_reference("ref_kernel");
  model.set_input_function("generate_input");
  model.set_check_function("check_implementation");
  model.add_entry_points("custom_kernel");
  model.set_module_name("reference");
  model.set_packed_inputs(true);
  model.set_cases_are_keywords(true);
  return model;
}

}  // namespace scrutineer::intake
