#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "dynamic/bench/runner.h"
#include "dynamic/device/device.h"
#include "dynamic/dynamic_stage.h"
#include "dynamic/header_cache.h"
#include "dynamic/lessons.h"
#include "dynamic/reference_pool.h"
#include "dynamic/turn_queue.h"
#include "sandbox/toolchain.h"

namespace scrutineer::dynamic {

// One device, the turns on it, and runners that are ready for it. Thread-safe.
class Station {
 public:
  Station(const Options& options, const sandbox::Toolchain& toolchain,
          std::unique_ptr<Device> device);

  const Options& options() const { return options_; }
  Device& device() { return *device_; }
  bool is_gpu() const { return device_->is_gpu(); }
  const sandbox::Toolchain& toolchain() const { return toolchain_; }
  const HeaderCache& headers() const { return headers_; }
  Lessons& lessons() { return lessons_; }
  TurnQueue& turns() { return turns_; }
  v1::Environment Describe() const;
  sandbox::Policy Policy(bool device_access) const;

  // A sandbox in which no submission has run.
  absl::StatusOr<std::unique_ptr<Runner>> TakeSubmissionRunner();
  // The same, but it cannot reach the device, so it may run during another review's turn.
  absl::StatusOr<std::unique_ptr<Runner>> TakeBuilder();
  // Starts the task's reference sandbox, unless there is one. The station must outlive it.
  std::shared_ptr<ReferenceSeat> TakeReferenceSeat(const std::string& task_hash);
  // During a turn: the seat's runner, started anew if it has none that is alive.
  absl::StatusOr<Runner*> RunnerAt(ReferenceSeat& seat) const;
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
  Lessons lessons_;
  TurnQueue turns_;

  std::mutex mutex_;
  std::unique_ptr<Runner> spare_;
  std::unique_ptr<Runner> spare_builder_;
  std::unique_ptr<Runner> spare_reference_;
  ReferencePool references_;
};

}  // namespace scrutineer::dynamic
