#include "dynamic/dynamic_stage.h"

#include <fmt/format.h>

#include <mutex>

#include "dynamic/doctor/host_checks.h"
#include "dynamic/scheduling/device_host.h"
#include "dynamic/scheduling/review_run.h"
#include "support/failure.h"

namespace scrutineer::dynamic {

class DynamicStage::Devices {
 public:
  using Work = absl::Status (*)(DeviceHost&, const Request&, const Observer&, v1::Evidence&);

  explicit Devices(Options options) : options_(std::move(options)) {}

  absl::StatusOr<DeviceHost*> Find(v1::DeviceKind kind) {
    const absl::StatusOr<sandbox::Toolchain>& toolchain = sandbox::FindToolchain();
    if (!toolchain.ok()) {
      return Fail(v1::FAILURE_CAUSE_MISSING_DEPENDENCY, MessageOf(toolchain.status()));
    }
    const std::scoped_lock lock(mutex_);
    if (kind != v1::DEVICE_KIND_CPU) {
      if (!gpu_) {
        auto device = OpenCudaDevice(options_.gpu);
        if (device.ok()) {
          gpu_ = std::make_unique<DeviceHost>(options_, *toolchain, *std::move(device));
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
    if (!cpu_) cpu_ = std::make_unique<DeviceHost>(options_, *toolchain, OpenCpuDevice());
    return cpu_.get();
  }

  v1::Evidence Do(Work work, const Request& request, const Observer& observer) {
    v1::Evidence evidence;
    absl::Status status;
    try {
      const absl::StatusOr<DeviceHost*> host = Find(request.device);
      status = host.ok() ? work(**host, request, observer, evidence) : host.status();
    } catch (const std::exception& error) {
      status = absl::InternalError(error.what());
    }
    evidence.set_dynamic_finished(status.ok());
    if (!status.ok()) {
      *evidence.mutable_failure() = FailureOf(status);
      evidence.clear_timing();
    }
    return evidence;
  }

 private:
  const Options options_;
  std::mutex mutex_;
  std::unique_ptr<DeviceHost> gpu_;
  std::unique_ptr<DeviceHost> cpu_;
};

DynamicStage::DynamicStage(Options options)
    : devices_(std::make_unique<Devices>(std::move(options))) {}
DynamicStage::~DynamicStage() = default;

v1::Evidence DynamicStage::Run(const Request& request, const Observer& observer) {
  return devices_->Do(RunSubmission, request, observer);
}

v1::Evidence DynamicStage::CheckTask(const Request& request, const Observer& observer) {
  return devices_->Do(RunTaskAlone, request, observer);
}

std::vector<v1::DeviceKind> DynamicStage::AvailableDevices() {
  if (devices_->Find(v1::DEVICE_KIND_CUDA).ok()) return {v1::DEVICE_KIND_CUDA, v1::DEVICE_KIND_CPU};
  return {v1::DEVICE_KIND_CPU};
}

std::vector<HostCheck> DynamicStage::CheckHost(const Observer& observer) {
  const absl::StatusOr<DeviceHost*> gpu = devices_->Find(v1::DEVICE_KIND_CUDA);
  const absl::StatusOr<DeviceHost*> host = gpu.ok() ? gpu : devices_->Find(v1::DEVICE_KIND_CPU);
  // Without an interpreter, nothing would be learnt of the sandbox.
  if (!host.ok()) return {};
  // The tiny reviews' own progress would say nothing.
  const auto review = [&](const Request& request) { return Run(request, {.stop = observer.stop}); };
  return RunHostChecks(review, (*host)->Policy(true), gpu.status());
}

}  // namespace scrutineer::dynamic
