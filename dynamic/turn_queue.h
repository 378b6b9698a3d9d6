#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>

#include "support/status.h"

namespace scrutineer::dynamic {

// Turns on a device: first come, first served. Thread-safe.
class TurnQueue {
 public:
  // The right to use the device, until it is destroyed.
  using Turn = std::unique_ptr<TurnQueue, void (*)(TurnQueue*)>;

  explicit TurnQueue(int at_a_time) : free_turns_(at_a_time) {}

  absl::StatusOr<Turn> Await(const std::stop_token& stop);
  // Nothing if it would have to wait.
  std::optional<Turn> TakeIfFree();
  size_t CountWaiting();
  int CountFree();

 private:
  // Under the lock.
  Turn Take();

  std::mutex mutex_;
  std::condition_variable_any changed_;
  int free_turns_;
  uint64_t next_ticket_ = 0;
  std::set<uint64_t> waiting_;
};

}  // namespace scrutineer::dynamic
