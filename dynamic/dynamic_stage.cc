#include "dynamic/dynamic_stage.h"

namespace scrutineer::dynamic {

class DynamicStage::Host {};

DynamicStage::DynamicStage(Options) {}
DynamicStage::~DynamicStage() = default;

v1::Evidence DynamicStage::Run(const Request&, const Observer&) {
  v1::Evidence evidence;
  evidence.mutable_failure()->set_cause(v1::FAILURE_CAUSE_INTERNAL);
  evidence.mutable_failure()->set_message("this build has no dynamic stage");
  return evidence;
}

v1::Evidence DynamicStage::CheckTask(const Request& request, const Observer& observer) {
  return Run(request, observer);
}

std::vector<v1::DeviceKind> DynamicStage::AvailableDevices() { return {v1::DEVICE_KIND_CPU}; }

std::vector<Diagnosis> DynamicStage::Diagnose() { return {}; }

}  // namespace scrutineer::dynamic
