#include "reviewer/worker/gpu_turns.h"

#include <absl/strings/str_split.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "reviewer/pipeline/examine.h"
#include "support/cache_folder.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/installation.h"

namespace scrutineer::reviewer {
namespace {

std::filesystem::path LockFolder(int gpu) {
  // An ordinal counts among the visible devices.
  const std::vector<std::string> visible = absl::StrSplit(
      EnvironmentVariable("CUDA_VISIBLE_DEVICES").value_or(""), ',', absl::SkipEmpty());
  const std::string device = gpu < std::ssize(visible) ? visible[gpu] : std::to_string(gpu);
  // Hosts may share a home.
  const std::string host = ReadFile("/proc/sys/kernel/random/boot_id").value_or("");
  return CacheFolder() / "gpu-turns" / FieldHasher().Add(host).Add(device).Hex().substr(0, 16);
}

v1::Evidence FailedToJoin(const absl::Status& status) {
  return FailedWith(v1::FAILURE_CAUSE_CANCELLED, MessageOf(status), true);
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
    const absl::StatusOr<Turn> turn = Await(request.device, observer);
    return turn.ok() ? stages_->Run(request, observer) : FailedToJoin(turn.status());
  }

  v1::Evidence CheckTask(const dynamic::Request& request, const Observer& observer) override {
    const absl::StatusOr<Turn> turn = Await(request.device, observer);
    return turn.ok() ? stages_->CheckTask(request, observer) : FailedToJoin(turn.status());
  }

  absl::StatusOr<std::vector<dynamic::Diagnosis>> Diagnose(const Observer& observer) override {
    ASSIGN_OR_RETURN(const Turn turn, Await(v1::DEVICE_KIND_UNSPECIFIED, observer));
    return stages_->Diagnose(observer);
  }

  std::vector<v1::DeviceKind> AvailableDevices() override { return stages_->AvailableDevices(); }

 private:
  using Turn = std::shared_ptr<Descriptor>;

  // Fails only if it is stopped.
  absl::StatusOr<Turn> Await(v1::DeviceKind device, const Observer& observer) {
    if (device == v1::DEVICE_KIND_CPU ||
        std::ranges::count(AvailableDevices(), v1::DEVICE_KIND_CUDA) == 0) {
      return nullptr;
    }
    observer.Report(v1::STAGE_BUILD, "waiting for the GPU");
    absl::StatusOr<Turn> turn = Join(observer.stop);
    if (turn.ok() || absl::IsCancelled(turn.status())) return turn;
    // A container may have no home to write to, and a verdict does not need one.
    spdlog::warn("other processes may use the GPU meanwhile: {}; set SCRUTINEER_CACHE",
                 MessageOf(turn.status()));
    return nullptr;
  }

  // This process's runs share its turn. Whoever waits holds "next", so that no more can join it.
  absl::StatusOr<Turn> Join(const std::stop_token& stop) {
    ASSIGN_OR_RETURN(const Descriptor next, Lock(folder_ / "next", stop));
    const std::scoped_lock lock(mutex_);
    Turn turn = turn_.lock();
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

std::unique_ptr<Stages> MakeStagesTakingTurns(const dynamic::Options& options) {
  return std::make_unique<GpuTurns>(MakeStages(options), options.gpu);
}

}  // namespace scrutineer::reviewer
