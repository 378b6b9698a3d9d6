#pragma once

#include <memory>
#include <vector>

#include "dynamic/dynamic_stage.h"

namespace scrutineer::reviewer {

// The two stages that gather evidence. Thread-safe.
class Stages {
 public:
  virtual ~Stages() = default;

  // As analysis::StaticStage::Analyse.
  virtual v1::Evidence Read(const v1::Submission& submission, const v1::Task* task,
                            const Observer& observer) = 0;
  // As in dynamic::DynamicStage.
  virtual v1::Evidence Run(const dynamic::Request& request, const Observer& observer) = 0;
  virtual v1::Evidence CheckTask(const dynamic::Request& request, const Observer& observer) = 0;
  virtual absl::StatusOr<std::vector<dynamic::HostCheck>> CheckHost(const Observer& observer) = 0;
  virtual std::vector<v1::DeviceKind> AvailableDevices() = 0;
};

// Each stage starts when it is first needed, so `lint` never touches a GPU or a sandbox.
std::unique_ptr<Stages> MakeStages(const dynamic::Options& options);

}  // namespace scrutineer::reviewer
