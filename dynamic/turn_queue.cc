#include "dynamic/turn_queue.h"

#include "dynamic/bench/failure.h"

namespace scrutineer::dynamic {

absl::StatusOr<TurnQueue::Turn> TurnQueue::Await(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const uint64_t ticket = next_ticket_++;
  waiting_.insert(ticket);
  const bool reached =
      changed_.wait(lock, stop, [&] { return free_turns_ > 0 && *waiting_.begin() == ticket; });
  waiting_.erase(ticket);
  changed_.notify_all();
  if (!reached) return Fail(v1::FAILURE_CAUSE_CANCELLED, "It was cancelled.");
  return Take();
}

std::optional<TurnQueue::Turn> TurnQueue::TakeIfFree() {
  const std::scoped_lock lock(mutex_);
  return free_turns_ > 0 && waiting_.empty() ? std::optional(Take()) : std::nullopt;
}

TurnQueue::Turn TurnQueue::Take() {
  --free_turns_;
  return Turn(this, [](TurnQueue* queue) {
    const std::scoped_lock ending(queue->mutex_);
    ++queue->free_turns_;
    queue->changed_.notify_all();
  });
}

int TurnQueue::CountFree() {
  const std::scoped_lock lock(mutex_);
  return free_turns_;
}

size_t TurnQueue::CountWaiting() {
  const std::scoped_lock lock(mutex_);
  return waiting_.size();
}

}  // namespace scrutineer::dynamic
