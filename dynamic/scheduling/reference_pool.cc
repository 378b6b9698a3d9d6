#include "dynamic/scheduling/reference_pool.h"

#include <algorithm>

namespace scrutineer::dynamic {

std::shared_ptr<ReferenceSlot> ReferencePool::Take(
    const std::string& task_hash, const std::function<std::unique_ptr<Runner>()>& start) {
  const std::scoped_lock lock(mutex_);
  auto entry = std::ranges::find_if(entries_, [&](const Entry& each) {
    return each.slot.task_hash == task_hash && (shared_ || each.users == 0);
  });
  if (entry == entries_.end()) entry = entries_.insert(entry, Entry{{task_hash, start()}});
  ++entry->users;
  return {&entry->slot, [this, entry](ReferenceSlot*) { Return(entry); }};
}

void ReferencePool::Return(std::list<Entry>::iterator entry) {
  std::list<Entry> dropped;  // Ending a sandbox takes a while, so it happens outside the lock.
  const std::scoped_lock lock(mutex_);
  --entry->users;
  entries_.splice(entries_.begin(), entries_, entry);
  size_t idle = 0;
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto each = next++;
    if (each->users == 0 && ++idle > kept_) dropped.splice(dropped.end(), entries_, each);
  }
}

}  // namespace scrutineer::dynamic
