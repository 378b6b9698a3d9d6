#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string_view>

namespace scrutineer::reviewer {

// Ends a wait early when this process changes what is waited for. Changes that other servers make
// are found by asking the store again. Topics may share a slot, so a wake-up proves nothing.
class Wakeups {
 public:
  // Take it before looking at the store, so that no change is missed.
  uint64_t Mark(std::string_view topic) {
    const std::scoped_lock lock(mutex_);
    return SlotOf(topic).changes;
  }

  void Wait(std::string_view topic, uint64_t mark, std::chrono::milliseconds limit) {
    std::unique_lock lock(mutex_);
    Slot& slot = SlotOf(topic);
    slot.changed.wait_for(lock, limit, [&] { return slot.changes != mark; });
  }

  void Notify(std::string_view topic) {
    const std::scoped_lock lock(mutex_);
    Slot& slot = SlotOf(topic);
    ++slot.changes;
    slot.changed.notify_all();
  }

 private:
  struct Slot {
    uint64_t changes = 0;
    std::condition_variable changed;
  };

  Slot& SlotOf(std::string_view topic) {
    return slots_[std::hash<std::string_view>()(topic) % slots_.size()];
  }

  std::mutex mutex_;
  std::array<Slot, 256> slots_;
};

}  // namespace scrutineer::reviewer
