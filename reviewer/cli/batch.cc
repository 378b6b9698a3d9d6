#include "reviewer/cli/batch.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "reviewer/cli/command.h"
#include "reviewer/cli/terminal.h"

namespace scrutineer::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kRefresh{100};
// A compiler with PyTorch's headers takes a few gigabytes.
constexpr int kMostRunningJobs = 8;

class Runner {
 public:
  Runner(size_t size, const Work& work) : size_(size), work_(work) {}

  absl::Status Run(int jobs, bool in_order) {
    CatchStopSignals();
    std::vector<std::jthread> threads;
    live_ = std::min<size_t>(jobs, size_);
    for (size_t count = live_; count > 0; --count) threads.emplace_back([this] { Serve(); });
    std::unique_lock lock(mutex_);
    while (live_ > 0 || !ready_.empty()) {
      if (StopSignals() > 0) Stop(absl::CancelledError("interrupted"));
      const auto first = ready_.begin();
      if (first == ready_.end() || (in_order && first->first != reported_ && live_ > 0)) {
        ShowProgress(Describe());
        changed_.wait_for(lock, kRefresh);
        continue;
      }
      const Reporter report = std::move(ready_.extract(first).mapped());
      ++reported_;
      lock.unlock();
      ShowProgress("");
      report();
      lock.lock();
    }
    ShowProgress("");
    return status_;
  }

 private:
  void Stop(const absl::Status& status) {
    status_.Update(status);
    stop_.request_stop();
  }

  std::string Describe() const {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(Clock::now() - start_).count();
    return fmt::format("[{}{} s] {}", size_ > 1 ? fmt::format("{} of {}, ", finished_, size_) : "",
                       seconds, status_.ok() ? activity_ : "stopping");
  }

  void Serve() {
    const Observer observer{[this](const v1::Progress& progress) {
                              const std::scoped_lock lock(mutex_);
                              activity_ = progress.message();
                            },
                            stop_.get_token()};
    std::unique_lock lock(mutex_);
    while (next_ < size_ && status_.ok()) {
      const size_t index = next_++;
      lock.unlock();
      absl::StatusOr<Reporter> report = work_(index, observer);
      lock.lock();
      ++finished_;
      if (report.ok()) {
        ready_[index] = *std::move(report);
      } else {
        Stop(report.status());
      }
      changed_.notify_one();
    }
    --live_;
    changed_.notify_one();
  }

  const size_t size_;
  const Work& work_;
  const Clock::time_point start_ = Clock::now();
  std::stop_source stop_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t next_ = 0;
  size_t finished_ = 0;
  size_t reported_ = 0;
  size_t live_ = 0;
  std::map<size_t, Reporter> ready_;
  std::string activity_;
  absl::Status status_;
};

}  // namespace

int DefaultJobs(v1::ReviewMode mode) {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return mode == v1::REVIEW_MODE_STATIC ? cores : std::clamp(cores / 2, 1, kMostRunningJobs);
}

absl::Status RunAll(size_t size, int jobs, bool in_order, const Work& work) {
  return Runner(size, work).Run(jobs, in_order);
}

bool StopsBatch(const absl::Status& status) {
  return absl::IsCancelled(status) || absl::IsUnavailable(status) ||
         absl::IsUnauthenticated(status) || absl::IsUnimplemented(status);
}

absl::Status ReviewAll(reviewer::Backend& backend, const Batch& batch) {
  const int jobs = batch.jobs > 0 ? batch.jobs : DefaultJobs(batch.mode);
  return RunAll(batch.size, jobs, batch.in_order,
                [&](size_t index, const Observer& observer) -> absl::StatusOr<Reporter> {
                  const absl::StatusOr<v1::ReviewRequest> request = batch.request(index);
                  absl::StatusOr<v1::Review> review =
                      request.ok() ? backend.Review(*request, observer) : request.status();
                  if (StopsBatch(review.status())) return review.status();
                  return [&batch, index, review = std::move(review)] {
                    batch.on_result(index, review);
                  };
                });
}

int ExitCodeOf(v1::Verdict verdict) {
  switch (verdict) {
    case v1::VERDICT_ACCEPTED:
    case v1::VERDICT_STATIC_CLEAN:
      return kExitPassed;
    case v1::VERDICT_FLAGGED:
    case v1::VERDICT_REJECTED:
    case v1::VERDICT_INVALID:
      return kExitBlocked;
    default:
      return kExitInconclusive;
  }
}

int GraverExitCode(int first, int second) {
  constexpr std::array kGravestFirst = {kExitUsage, kExitBlocked, kExitInconclusive, kExitPassed};
  return std::ranges::find(kGravestFirst, first) < std::ranges::find(kGravestFirst, second)
             ? first
             : second;
}

}  // namespace scrutineer::cli
