#include "dynamic/dynamic_stage.h"

#include <fmt/format.h>

#include <mutex>

#include "dynamic/bench/failure.h"
#include "dynamic/host_checks.h"
#include "dynamic/review_run.h"
#include "dynamic/station.h"

namespace scrutineer::dynamic {

class DynamicStage::Host {
 public:
  using Work = absl::Status (*)(Station&, const Request&, const Observer&, v1::Evidence&);

  explicit Host(Options options) : options_(std::move(options)) {}

  absl::StatusOr<Station*> Find(v1::DeviceKind kind) {
    const absl::StatusOr<sandbox::Toolchain>& toolchain = sandbox::FindToolchain();
    if (!toolchain.ok()) {
      return Fail(v1::FAILURE_CAUSE_MISSING_DEPENDENCY, MessageOf(toolchain.status()));
    }
    const std::scoped_lock lock(mutex_);
    if (kind != v1::DEVICE_KIND_CPU) {
      if (!gpu_) {
        auto device = OpenCudaDevice(options_.gpu);
        if (device.ok()) {
          gpu_ = std::make_unique<Station>(options_, *toolchain, *std::move(device));
        } else if (!absl::IsNotFound(device.status())) {
          // A GPU that is there and does not work is no reason to review on the CPU.
          return Retryable(
              Fail(v1::FAILURE_CAUSE_NO_DEVICE,
                   fmt::format("The GPU does not work: {}.", MessageOf(device.status()))));
        } else if (kind == v1::DEVICE_KIND_CUDA) {
          return Fail(v1::FAILURE_CAUSE_NO_DEVICE,
                      fmt::format("There is no GPU to use: {}.", MessageOf(device.status())));
        }
      }
      if (gpu_) return gpu_.get();
    }
    if (!cpu_) cpu_ = std::make_unique<Station>(options_, *toolchain, OpenCpuDevice());
    return cpu_.get();
  }

  v1::Evidence Do(Work work, const Request& request, const Observer& observer) {
    v1::Evidence evidence;
    absl::Status status;
    try {
      const absl::StatusOr<Station*> station = Find(request.device);
      status = station.ok() ? work(**station, request, observer, evidence) : station.status();
    } catch (const Json::exception& error) {
      status =
          Fail(v1::FAILURE_CAUSE_MALFORMED, "Its runner sent a malformed message.", error.what());
    } catch (const std::exception& error) {
      status = absl::InternalError(error.what());
    }
    evidence.set_dynamic_finished(status.ok());
    if (!status.ok()) {
      *evidence.mutable_failure() = FailureOf(status);
      evidence.clear_timing();
      evidence.clear_clearances();
    }
    return evidence;
  }

 private:
  const Options options_;
  std::mutex mutex_;
  std::unique_ptr<Station> gpu_;
  std::unique_ptr<Station> cpu_;
};

DynamicStage::DynamicStage(Options options) : host_(std::make_unique<Host>(std::move(options))) {}
DynamicStage::~DynamicStage() = default;

v1::Evidence DynamicStage::Run(const Request& request, const Observer& observer) {
  return host_->Do(RunSubmission, request, observer);
}

v1::Evidence DynamicStage::CheckTask(const Request& request, const Observer& observer) {
  return host_->Do(RunTaskAlone, request, observer);
}

std::vector<v1::DeviceKind> DynamicStage::AvailableDevices() {
  if (host_->Find(v1::DEVICE_KIND_CUDA).ok()) return {v1::DEVICE_KIND_CUDA, v1::DEVICE_KIND_CPU};
  return {v1::DEVICE_KIND_CPU};
}

std::vector<Diagnosis> DynamicStage::Diagnose() {
  const absl::StatusOr<Station*> gpu = host_->Find(v1::DEVICE_KIND_CUDA);
  const absl::StatusOr<Station*> station = gpu.ok() ? gpu : host_->Find(v1::DEVICE_KIND_CPU);
  // Without an interpreter, nothing would be learnt of the sandbox.
  if (!station.ok()) return {};
  return CheckHost(*this, (*station)->Policy(true), gpu.status());
}

}  // namespace scrutineer::dynamic
