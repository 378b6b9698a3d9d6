#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "reviewer/pipeline/stages.h"
#include "reviewer/worker/job_source.h"

namespace scrutineer::reviewer {

struct WorkerOptions {
  // Reviews that run: they build side by side, and take turns on the device.
  int running_jobs = 1;
  // Reading has places of its own, so that what it settles never waits for a long run.
  int reading_jobs = 1;
  // Unspecified means every kind that the host has.
  v1::DeviceKind device = v1::DEVICE_KIND_UNSPECIFIED;
};

// Leases jobs and examines them, on threads of its own, from its construction on. It outlasts a
// server that is away.
class Worker {
 public:
  Worker(JobSource& source, Stages& stages, const WorkerOptions& options);
  // Gives back the jobs in hand.
  ~Worker();

  // Takes no more jobs, and waits for those in hand until `patience` is over or `hurry` says so.
  void Drain(std::chrono::milliseconds patience, const std::function<bool()>& hurry);

  // Not OK once it has stopped for a reason that waiting cannot cure, such as a refused token.
  absl::Status status();

 private:
  // One thread of a lane at a time asks for work.
  struct Lane {
    bool runs = false;
    std::mutex turn;
  };

  absl::StatusOr<v1::LeaseJobRequest> Offer(const Lane& lane);
  absl::StatusOr<v1::LeaseJobResponse> NextJob(Lane& lane);
  void Serve(Lane& lane);
  void Do(const v1::Job& job);

  JobSource& source_;
  Stages& stages_;
  const WorkerOptions options_;
  const std::string name_;
  Lane running_{.runs = true};
  Lane reading_;
  std::stop_source leasing_;
  std::stop_source working_;
  std::atomic<int> live_threads_;
  std::mutex mutex_;
  absl::Status status_;
  std::vector<std::jthread> threads_;
};

}  // namespace scrutineer::reviewer
