#include "dynamic/scheduling/device_host.h"

#include <algorithm>
#include <thread>

#include "dynamic/execution/runner_policy.h"
#include "support/hash.h"
#include "support/installation.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kKeptReferences = 8;

// A review on the CPU uses every core, unless the operator has given each fewer.
int TurnsAtATime(const Options& options, const Device& device) {
  const auto threads = options.variables.find("OMP_NUM_THREADS");
  if (device.is_gpu() || threads == options.variables.end()) return 1;
  const long each = std::max(1L, std::strtol(threads->second.c_str(), nullptr, 10));
  return static_cast<int>(std::max(1L, std::thread::hardware_concurrency() / each));
}

std::filesystem::path LockFolder(const Device& device) {
  if (!device.is_gpu()) return {};
  return CacheFolder() / "gpu-turns" / Sha256(device.Selector()).substr(0, 16);
}

}  // namespace

DeviceHost::DeviceHost(const Options& options, const sandbox::Toolchain& toolchain,
                       std::unique_ptr<Device> device)
    : options_(options),
      toolchain_(toolchain),
      device_(std::move(device)),
      headers_(CacheFolder() / "headers", toolchain,
               RunnerPolicy(options, toolchain, *device_, false, {}).environment),
      sensitivities_(CacheFolder() / "tasks"),
      lock_(TurnsAtATime(options, *device_), LockFolder(*device_)),
      references_(options.start_ahead ? kKeptReferences : 0, TurnsAtATime(options, *device_) == 1) {
}

v1::Environment DeviceHost::Describe() const {
  v1::Environment environment = device_->Describe();
  environment.set_isolation(options_.declared_isolated ? "declared" : "bubblewrap");
  return environment;
}

sandbox::Policy DeviceHost::Policy(bool device_access) const {
  return RunnerPolicy(options_, toolchain_, *device_, device_access, headers_.folder());
}

absl::StatusOr<std::unique_ptr<Runner>> DeviceHost::Start(Role role, bool device_access) const {
  return Runner::Start(role, Policy(device_access), toolchain_.python,
                       {options_.call_timeout, options_.build_timeout});
}

absl::StatusOr<std::unique_ptr<Runner>> DeviceHost::Take(std::unique_ptr<Runner>& spare, Role role,
                                                         bool device_access) {
  std::unique_ptr<Runner> runner;
  {
    const std::scoped_lock lock(mutex_);
    runner = std::move(spare);
  }
  if (runner && runner->IsAlive()) return runner;
  return Start(role, device_access);
}

absl::StatusOr<std::unique_ptr<Runner>> DeviceHost::TakeSubmissionRunner() {
  return Take(spare_, Role::kSubmission, true);
}

absl::StatusOr<std::unique_ptr<Runner>> DeviceHost::TakeBuilder() {
  return Take(spare_builder_, Role::kSubmission, false);
}

std::shared_ptr<ReferenceSlot> DeviceHost::TakeReferenceSlot(const std::string& task_hash) {
  // A failure shows again, and is reported, when the runner is needed.
  return references_.Take(task_hash, [this] {
    return Take(spare_reference_, Role::kReference, true).value_or(nullptr);
  });
}

absl::StatusOr<Runner*> DeviceHost::RunnerAt(ReferenceSlot& slot) const {
  if (!slot.runner || !slot.runner->IsAlive()) {
    ASSIGN_OR_RETURN(slot.runner, Start(Role::kReference, true));
  }
  return slot.runner.get();
}

void DeviceHost::StartAhead() {
  const std::scoped_lock lock(mutex_);
  if (!options_.start_ahead) return;
  // A failure shows again, and is reported, when the runner is needed.
  if (!spare_) spare_ = Start(Role::kSubmission, true).value_or(nullptr);
  if (!is_gpu()) return;
  if (!spare_builder_) spare_builder_ = Start(Role::kSubmission, false).value_or(nullptr);
  if (!spare_reference_) spare_reference_ = Start(Role::kReference, true).value_or(nullptr);
}

}  // namespace scrutineer::dynamic
