#pragma once

#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <set>
#include <stop_token>

#include "support/descriptor.h"

namespace scrutineer::dynamic {

// Turns on a device: first come, first served. Thread-safe.
class DeviceLock {
 public:
  // The right to use the device, until it is destroyed.
  class Turn {
   public:
    explicit Turn(DeviceLock& lock) : lock_(lock) {}
    Turn(const Turn&) = delete;
    ~Turn();

   private:
    friend DeviceLock;
    DeviceLock& lock_;
    Descriptor file_;
  };

  // With a `folder`, the processes that name it take turns too.
  explicit DeviceLock(int at_a_time, std::filesystem::path folder = {})
      : folder_(std::move(folder)), free_turns_(at_a_time) {}

  absl::StatusOr<std::unique_ptr<Turn>> Await(const std::stop_token& stop);
  // Null if it would have to wait.
  std::unique_ptr<Turn> TakeIfFree();
  size_t CountWaiting();

 private:
  absl::Status ExcludeOtherProcesses(Turn& turn, const std::stop_token& stop) const;

  const std::filesystem::path folder_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  int free_turns_;
  uint64_t next_ticket_ = 0;
  std::set<uint64_t> waiting_;
};

}  // namespace scrutineer::dynamic
