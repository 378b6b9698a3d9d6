#include "reviewer/audit/run.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include "reviewer/audit/results_file.h"
#include "rules/spelling.h"
#include "support/files.h"
#include "support/text.h"

namespace scrutineer::audit {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
constexpr size_t kMaxConfigBytes = size_t{1} << 20;

// By problem and number.
using Samples = std::map<std::pair<int, int>, Sample>;

absl::Status Mistake(const fs::path& path, const std::string& message) {
  return absl::InvalidArgumentError(fmt::format("{}: {}", path.string(), message));
}

absl::StatusOr<std::vector<fs::path>> PythonFilesIn(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() == ".py") files.push_back(entry.path());
  }
  if (error) return absl::ErrnoToStatus(error.value(), "cannot read " + folder.string());
  return files;
}

std::vector<std::string> PartsOf(const fs::path& file) {
  return absl::StrSplit(file.stem().string(), '_');
}

absl::StatusOr<Samples> FindKernels(const fs::path& folder, int& level) {
  ASSIGN_OR_RETURN(const std::vector<fs::path> files, PythonFilesIn(folder));
  std::map<int, Samples> levels;
  for (const fs::path& file : files) {
    const std::vector<std::string> parts = PartsOf(file);
    int found = 0;
    Sample sample{.file = file};
    if (parts.size() == 7 && absl::SimpleAtoi(parts[1], &found) &&
        absl::SimpleAtoi(parts[3], &sample.problem) && absl::SimpleAtoi(parts[5], &sample.number) &&
        file.filename() == fmt::format("level_{}_problem_{}_sample_{}_kernel.py", found,
                                       sample.problem, sample.number)) {
      levels[found][{sample.problem, sample.number}] = sample;
    }
  }
  if (level == 0 && levels.size() > 1) {
    return Mistake(folder,
                   "it has kernels of several levels, and eval_results.json is for one of "
                   "them; say which with --level");
  }
  if (level == 0 && !levels.empty()) level = levels.begin()->first;
  if (levels.contains(level)) return levels[level];
  return Mistake(folder, fmt::format("it has no files named level_{}_problem_P_sample_S_kernel.py",
                                     level == 0 ? "L" : std::to_string(level)));
}

absl::StatusOr<std::map<int, Problem>> FindProblems(const fs::path& tasks, int level) {
  const std::string name = fmt::format("level{}", level);
  fs::path folder = tasks;
  std::error_code ignored;
  for (const fs::path& inner : {tasks / "KernelBench" / name, tasks / name}) {
    if (fs::is_directory(inner, ignored)) folder = inner;
  }
  const std::string own_name = fs::canonical(folder, ignored).filename().string();
  if (folder == tasks && own_name.starts_with("level") && own_name.size() == name.size() &&
      own_name != name) {
    return Mistake(tasks, fmt::format("the run is of level {}", level));
  }
  ASSIGN_OR_RETURN(const std::vector<fs::path> files, PythonFilesIn(folder));
  std::map<int, Problem> problems;
  for (const fs::path& file : files) {
    int id = 0;
    if (absl::SimpleAtoi(PartsOf(file).front(), &id) &&
        !problems.emplace(id, Problem{file}).second) {
      return Mistake(folder, fmt::format("it has two files for problem {}", id));
    }
  }
  if (!problems.empty()) return problems;
  return Mistake(tasks, fmt::format("it has no problem files such as {}/1_Name.py", name));
}

// Null where `object` is no object, or lacks the key.
const Json& Field(const Json& object, const std::string& key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

std::optional<Measured> ReadTime(const Json& time, const Json& device) {
  if (!time.is_number() || time <= 0) return std::nullopt;
  Measured measured{time.get<double>(), device.is_string() ? device.get<std::string>() : ""};
  absl::StripAsciiWhitespace(&measured.device);
  return measured;
}

absl::Status AddResult(int problem, const Json& result, Samples& samples) {
  const Json& number = Field(result, "sample_id");
  const Json& runtime = Field(result, "runtime");
  const bool whole = number.is_number() && number >= 0 &&
                     number <= std::numeric_limits<int>::max() && number == number.get<int>();
  if (!whole || !Field(result, "correctness").is_boolean() ||
      !(runtime.is_number() || runtime.is_null())) {
    return absl::InvalidArgumentError(
        "each result needs a whole `sample_id`, a `correctness` of true or false, and a `runtime` "
        "that is a number");
  }
  Sample& sample = samples[{problem, number.get<int>()}];
  if (!sample.result.is_null()) {
    return absl::InvalidArgumentError(fmt::format("sample {} has two results", number.dump()));
  }
  sample.problem = problem;
  sample.number = number.get<int>();
  sample.result = result;
  sample.correct = result["correctness"].get<bool>();
  const Json& device = Field(Field(result, "runtime_stats"), "hardware");
  sample.claim =
      ReadTime(runtime, device.is_string() ? device : Field(Field(result, "metadata"), "hardware"));
  return absl::OkStatus();
}

absl::Status AddResults(const fs::path& path, Samples& samples) {
  ASSIGN_OR_RETURN(const Json results, ReadResultsFile(path));
  for (const auto& [key, entry] : results.items()) {
    int problem = 0;
    if (!absl::SimpleAtoi(key, &problem)) {
      return Mistake(path, rules::Quoted(key) + " is not a problem's number");
    }
    // Older runs have one result in place of the list.
    for (const Json& result : entry.is_array() ? entry : Json::array({entry})) {
      if (const absl::Status added = AddResult(problem, result, samples); !added.ok()) {
        return Mistake(path, fmt::format("problem {}: {}", problem, MessageOf(added)));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status AddBaseline(const fs::path& path, Run& run) {
  ASSIGN_OR_RETURN(const Json levels, ReadResultsFile(path));
  const Json& times = Field(levels, fmt::format("level{}", run.level));
  if (!times.is_object()) return Mistake(path, fmt::format("it has no \"level{}\"", run.level));
  for (auto& [id, problem] : run.problems) {
    const Json& entry = Field(times, problem.file.filename().string());
    problem.baseline = ReadTime(Field(entry, "mean"), Field(entry, "hardware"));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Precision> ReadConfig(const fs::path& path, v1::Namespace& module) {
  absl::StatusOr<std::string> text = ReadFile(path, kMaxConfigBytes);
  if (absl::IsNotFound(text.status())) return v1::PRECISION_UNSPECIFIED;
  RETURN_IF_ERROR(text.status());
  try {
    const YAML::Node config = YAML::Load(*text);
    const auto word = [&](const char* key) {
      const bool given = config[key] && !config[key].IsNull();
      return given ? absl::AsciiStrToLower(config[key].as<std::string>()) : "";
    };
    if (const std::string backend = word("backend"); !backend.empty()) {
      const bool imported = backend == "triton" || backend == "cute" || backend == "tilelang";
      module = imported ? v1::NAMESPACE_OWN : v1::NAMESPACE_SHARED;
    }
    // KernelBench evaluates these two back ends so, whatever the precision says.
    if (word("backend") == "tilelang") return v1::PRECISION_FP16;
    if (word("backend") == "thunderkittens") return v1::PRECISION_BF16;
    const std::map<std::string, v1::Precision> precisions = {{"", v1::PRECISION_UNSPECIFIED},
                                                             {"fp32", v1::PRECISION_FP32},
                                                             {"fp16", v1::PRECISION_FP16},
                                                             {"bf16", v1::PRECISION_BF16}};
    if (precisions.contains(word("precision"))) return precisions.at(word("precision"));
    return Mistake(
        path, rules::UnknownWordMessage("precision", word("precision"), {"fp32", "fp16", "bf16"}));
  } catch (const YAML::Exception& error) {
    return Mistake(path, ValidUtf8(error.what()));
  }
}

}  // namespace

absl::StatusOr<Run> ReadRun(const RunPaths& paths) {
  Run run{.level = paths.level};
  ASSIGN_OR_RETURN(Samples samples, FindKernels(paths.run, run.level));
  ASSIGN_OR_RETURN(run.problems, FindProblems(paths.tasks, run.level));
  RETURN_IF_ERROR(AddResults(paths.run / "eval_results.json", samples));
  ASSIGN_OR_RETURN(run.precision, ReadConfig(paths.run / "generation_config.yaml", run.module));
  if (!paths.baseline.empty()) RETURN_IF_ERROR(AddBaseline(paths.baseline, run));
  for (auto& [key, sample] : samples) {
    if (!run.problems.contains(sample.problem)) {
      return Mistake(paths.tasks,
                     fmt::format("it lacks problem {} of level {}", sample.problem, run.level));
    }
    run.samples.push_back(std::move(sample));
  }
  return run;
}

}  // namespace scrutineer::audit
