#include "reviewer/worker/gpu_turns.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>

#include "reviewer/pipeline/examine.h"
#include "reviewer/worker/pause.h"
#include "support/descriptor.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/installation.h"

namespace scrutineer::reviewer {
namespace {

constexpr std::chrono::milliseconds kLockPoll{20};

// Held until the descriptor is closed.
absl::StatusOr<Descriptor> Lock(const std::filesystem::path& path, const std::stop_token& stop) {
  std::error_code ignored;  // A folder that could not be made fails the next call.
  std::filesystem::create_directories(path.parent_path(), ignored);
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file.valid()) return ErrnoError("cannot open " + path.string());
  while (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return ErrnoError("cannot lock " + path.string());
    if (!Pause(kLockPoll, stop)) return absl::CancelledError("stopped while waiting for the GPU");
  }
  return file;
}

// Hosts may share a home, and an ordinal counts among the visible devices.
std::filesystem::path LockFolder(int gpu) {
  const std::string devices = FieldHasher()
                                  .Add(ReadFile("/proc/sys/kernel/random/boot_id").value_or(""))
                                  .Add(EnvironmentVariable("CUDA_VISIBLE_DEVICES").value_or(""))
                                  .Hex();
  return CacheFolder() / "gpu-turns" / fmt::format("{:.16}-{}", devices, gpu);
}

class GpuTurns : public Stages {
 public:
  GpuTurns(std::unique_ptr<Stages> stages, int gpu)
      : stages_(std::move(stages)), folder_(LockFolder(gpu)) {}

  v1::Evidence Read(const v1::Submission& submission, const v1::Task* task,
                    const Observer& observer) override {
    return stages_->Read(submission, task, observer);
  }

  v1::Evidence Run(const dynamic::Request& request, const Observer& observer) override {
    if (request.device == v1::DEVICE_KIND_CPU ||
        std::ranges::count(AvailableDevices(), v1::DEVICE_KIND_CUDA) == 0) {
      return stages_->Run(request, observer);
    }
    observer.Report(v1::STAGE_BUILD, "waiting for the GPU");
    const absl::StatusOr<std::shared_ptr<Descriptor>> turn = Join(observer.stop);
    if (turn.ok()) return stages_->Run(request, observer);
    return FailedWith(
        absl::IsCancelled(turn.status()) ? v1::FAILURE_CAUSE_CANCELLED : v1::FAILURE_CAUSE_INTERNAL,
        MessageOf(turn.status()), true);
  }

  std::vector<v1::DeviceKind> AvailableDevices() override { return stages_->AvailableDevices(); }

 private:
  // This process's runs share its turn. Whoever waits holds "next", so that no more can join it.
  absl::StatusOr<std::shared_ptr<Descriptor>> Join(const std::stop_token& stop) {
    ASSIGN_OR_RETURN(const Descriptor next, Lock(folder_ / "next", stop));
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Descriptor> turn = turn_.lock();
    if (turn == nullptr) {
      ASSIGN_OR_RETURN(Descriptor held, Lock(folder_ / "turn", stop));
      turn_ = turn = std::make_shared<Descriptor>(std::move(held));
    }
    return turn;
  }

  const std::unique_ptr<Stages> stages_;
  const std::filesystem::path folder_;
  std::mutex mutex_;
  std::weak_ptr<Descriptor> turn_;
};

}  // namespace

std::unique_ptr<Stages> TakingTurnsOnGpu(std::unique_ptr<Stages> stages, int gpu) {
  return std::make_unique<GpuTurns>(std::move(stages), gpu);
}

}  // namespace scrutineer::reviewer
