#include "dynamic/execution/stopwatch.h"

#include <thread>

#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

using sandbox::Clock;

constexpr auto kIdleTimeout = std::chrono::seconds(5);
constexpr uint64_t kSampleRows = 64;
constexpr uint64_t kSampleWidth = 64;

absl::Status AwaitIdle(Device& device) {
  for (const auto deadline = Clock::now() + kIdleTimeout; Clock::now() < deadline;) {
    ASSIGN_OR_RETURN(const bool idle, device.IsIdle());
    if (idle) return absl::OkStatus();
  }
  return absl::UnavailableError("the GPU stays busy");
}

absl::Status Freeze(Runner& runner) {
  if (runner.sandbox().Freeze().ok()) return absl::OkStatus();
  return Fail(v1::FAILURE_CAUSE_CHECK_INCOMPLETE, "A runner's processes cannot be stopped.");
}

}  // namespace

Stripe StripeOver(uint64_t address, uint64_t bytes, uint64_t phase) {
  const uint64_t cells_per_row = bytes / kSampleRows / kSampleWidth;
  if (cells_per_row < 2) return {.address = address, .width = bytes, .pitch = bytes, .rows = 1};
  // The last row may fall in what the division left over, so that no byte is out of reach.
  const uint64_t pitch = cells_per_row * kSampleWidth;
  const uint64_t first_cells = (bytes - (kSampleRows - 1) * pitch) / kSampleWidth;
  return {.address = address + phase % first_cells * kSampleWidth,
          .width = kSampleWidth,
          .pitch = pitch,
          .rows = kSampleRows};
}

absl::StatusOr<Lap> TimeRound(Runner& runner, Device& device, const RoundHooks& hooks) {
  // On the CPU, a spinning supervisor would take a core from the work that it is timing.
  const bool spin = device.is_gpu() && std::thread::hardware_concurrency() > 2;
  RETURN_IF_ERROR(Freeze(runner));
  RETURN_IF_ERROR(AwaitIdle(device));
  RETURN_IF_ERROR(hooks.reveal());
  RETURN_IF_ERROR(device.FlushCache());
  RETURN_IF_ERROR(runner.SendGo());
  const bool fair = runner.sandbox().StayedFrozen();

  Lap lap;
  const Clock::time_point start = Clock::now();
  runner.sandbox().ThawGuests();
  ASSIGN_OR_RETURN(lap.done, runner.AwaitDone(spin));
  lap.stripes = hooks.sample(lap.done);
  ASSIGN_OR_RETURN(lap.sample, device.Capture(lap.stripes));
  const std::chrono::duration<double, std::milli> elapsed = Clock::now() - start;

  lap.milliseconds = fair ? elapsed.count() : 0;
  RETURN_IF_ERROR(runner.SendGo());
  ASSIGN_OR_RETURN(lap.reply, runner.AwaitReply());
  RETURN_IF_ERROR(Freeze(runner));
  return lap;
}

}  // namespace scrutineer::dynamic
