#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "dynamic/diagnosis/experiment.h"

// A review whose two models are C++ functions, for testing probes, grading and diagnosis.
namespace scrutineer::dynamic::fake {

using Values = std::vector<float>;
inline constexpr int kLength = 32;

struct Call {
  // Each has kLength elements.
  std::vector<Values> inputs;
  std::map<std::string, Values> weights;
  // How many calls this process has had before.
  int number = 0;
  Watch watch = Watch::kNothing;
  // What the supervisor's clock will show. A model may set it.
  double milliseconds = 1;

  float x(int i) const { return inputs[0][i]; }
  float w(const std::string& name, int i) const { return weights.at(name)[i]; }
};

// One element of the output. An exception is a crash.
using Model = std::function<double(Call&, int)>;

enum class Input { kUniform, kMask };

struct Task {
  Model reference;
  std::vector<Input> inputs = {Input::kUniform};
  // By name, the constant that each starts as.
  std::map<std::string, float> parameters;
  std::map<std::string, float> buffers;
  // What MeasureStrain answers for a call.
  std::function<double(const Call&)> strain = [](const Call&) { return 0; };
  std::function<double(const Call&)> norm_offset = [](const Call&) { return 0; };
  // What SearchScenarios answers.
  protocol::Searched searched{.complete = true};
};

// Runs the whole schedule, with the coverage.
v1::Evidence Review(const Task& task, const Model& submission, const v1::Plan& plan = {});

// The task's sensitivity, through a new cache in that folder.
Sensitivity Study(const Task& task, const std::filesystem::path& folder, const std::string& key);

// Runs and grades one round under the task's own weights.
Trial Grade(const Task& task, const Model& submission, const InputChanges& changes = {});

}  // namespace scrutineer::dynamic::fake
