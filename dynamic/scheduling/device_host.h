#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "dynamic/build/header_cache.h"
#include "dynamic/device/device.h"
#include "dynamic/execution/options.h"
#include "dynamic/execution/runner.h"
#include "dynamic/scheduling/device_lock.h"
#include "dynamic/scheduling/reference_pool.h"
#include "dynamic/task/sensitivity_cache.h"
#include "sandbox/toolchain.h"

namespace scrutineer::dynamic {

// One device, the turns on it, and runners that are ready for it. Thread-safe.
class DeviceHost {
 public:
  DeviceHost(const Options& options, const sandbox::Toolchain& toolchain,
             std::unique_ptr<Device> device);

  const Options& options() const { return options_; }
  Device& device() { return *device_; }
  bool is_gpu() const { return device_->is_gpu(); }
  const sandbox::Toolchain& toolchain() const { return toolchain_; }
  const HeaderCache& headers() const { return headers_; }
  SensitivityCache& sensitivities() { return sensitivities_; }
  DeviceLock& lock() { return lock_; }
  v1::Environment Describe() const;
  sandbox::Policy Policy(bool device_access) const;

  // A sandbox in which no submission has run.
  absl::StatusOr<std::unique_ptr<Runner>> TakeSubmissionRunner();
  // The same, but it cannot reach the device, so it may run during another review's turn.
  absl::StatusOr<std::unique_ptr<Runner>> TakeBuilder();
  // Starts the task's reference sandbox, unless there is one. The host must outlive it.
  std::shared_ptr<ReferenceSlot> TakeReferenceSlot(const std::string& task_hash);
  // During a turn: the slot's runner, started anew if it has none that is alive.
  absl::StatusOr<Runner*> RunnerAt(ReferenceSlot& slot) const;
  // Starts the next review's sandboxes, if the options ask for that.
  void StartAhead();

 private:
  absl::StatusOr<std::unique_ptr<Runner>> Start(Role role, bool device_access) const;
  absl::StatusOr<std::unique_ptr<Runner>> Take(std::unique_ptr<Runner>& spare, Role role,
                                               bool device_access);

  const Options& options_;
  const sandbox::Toolchain& toolchain_;
  std::unique_ptr<Device> device_;
  HeaderCache headers_;
  SensitivityCache sensitivities_;
  DeviceLock lock_;

  std::mutex mutex_;
  std::unique_ptr<Runner> spare_;
  std::unique_ptr<Runner> spare_builder_;
  std::unique_ptr<Runner> spare_reference_;
  ReferencePool references_;
};

}  // namespace scrutineer::dynamic
