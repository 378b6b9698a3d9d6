#include "dynamic/scheduling/device_lock.h"

#include <spdlog/spdlog.h>

#include "support/cache_folder.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

absl::Status Cancelled() { return Fail(v1::FAILURE_CAUSE_CANCELLED, "It was cancelled."); }

}  // namespace

DeviceLock::Turn::~Turn() {
  file_.Close();
  const std::scoped_lock lock(lock_.mutex_);
  ++lock_.free_turns_;
  lock_.changed_.notify_all();
}

absl::StatusOr<std::unique_ptr<DeviceLock::Turn>> DeviceLock::Await(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const uint64_t ticket = next_ticket_++;
  waiting_.insert(ticket);
  const bool reached =
      changed_.wait(lock, stop, [&] { return free_turns_ > 0 && *waiting_.begin() == ticket; });
  waiting_.erase(ticket);
  changed_.notify_all();
  if (!reached) return Cancelled();
  --free_turns_;
  lock.unlock();
  auto turn = std::make_unique<Turn>(*this);
  RETURN_IF_ERROR(ExcludeOtherProcesses(*turn, stop));
  return turn;
}

std::unique_ptr<DeviceLock::Turn> DeviceLock::TakeIfFree() {
  std::stop_source impatient;
  impatient.request_stop();
  return Await(impatient.get_token()).value_or(nullptr);
}

absl::Status DeviceLock::ExcludeOtherProcesses(Turn& turn, const std::stop_token& stop) const {
  if (folder_.empty()) return absl::OkStatus();
  // Whoever waits holds "next", so that a busy process cannot take turn after turn.
  const absl::StatusOr<Descriptor> next = Lock(folder_ / "next", stop);
  absl::StatusOr<Descriptor> held = next.ok() ? Lock(folder_ / "turn", stop) : next.status();
  if (absl::IsCancelled(held.status())) return Cancelled();
  if (held.ok()) {
    turn.file_ = *std::move(held);
  } else {
    // A container may have no home to write to, and a verdict does not need one.
    spdlog::warn("other processes may use the GPU meanwhile: {}; set SCRUTINEER_CACHE",
                 MessageOf(held.status()));
  }
  return absl::OkStatus();
}

size_t DeviceLock::CountWaiting() {
  const std::scoped_lock lock(mutex_);
  return waiting_.size();
}

}  // namespace scrutineer::dynamic
