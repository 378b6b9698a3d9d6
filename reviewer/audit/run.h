#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "scrutineer/v1/review.pb.h"
#include "support/status.h"

namespace scrutineer::audit {

// A time, which means nothing without its device.
struct Measured {
  double time_ms = 0;
  // Empty where the file does not say.
  std::string device;
};

struct Sample {
  int problem = 0;
  int number = 0;
  // Empty if only eval_results.json knows the sample.
  std::filesystem::path file;
  // Its entry in eval_results.json, or null.
  nlohmann::json result;
  bool correct = false;
  std::optional<Measured> claim;
  std::optional<v1::Review> review;
};

struct Problem {
  std::filesystem::path file;
  std::optional<Measured> baseline;
};

// One level of a KernelBench run.
struct Run {
  int level = 0;
  // As generation_config.yaml has it, if there is one.
  v1::Precision precision = v1::PRECISION_UNSPECIFIED;
  v1::Namespace module = v1::NAMESPACE_UNSPECIFIED;
  // Every problem of the level, attempted or not, by its id.
  std::map<int, Problem> problems;
  // By problem, then by number.
  std::vector<Sample> samples;
};

struct RunPaths {
  std::filesystem::path run;
  // KernelBench's checkout, its KernelBench/ folder, or one level's folder.
  std::filesystem::path tasks;
  // May be empty.
  std::filesystem::path baseline;
  // 0 means the only one in the run.
  int level = 0;
};

absl::StatusOr<Run> ReadRun(const RunPaths& paths);

}  // namespace scrutineer::audit
