#pragma once

#include <chrono>
#include <mutex>
#include <thread>

#include "reviewer/worker/job_source.h"

namespace scrutineer::reviewer {

// Renews a job's lease, with its latest progress, for as long as it lives.
class LeaseKeeper {
 public:
  // Stops `work` once the lease is lost.
  LeaseKeeper(JobSource& source, const v1::Job& job, std::stop_source work);

  void Report(const v1::Progress& progress);
  std::chrono::milliseconds duration() const { return duration_; }

 private:
  void Keep(const std::stop_token& stop);

  JobSource& source_;
  const std::chrono::milliseconds duration_;
  std::stop_source work_;
  std::mutex mutex_;
  v1::RenewLeaseRequest renewal_;
  bool has_news_ = false;
  std::jthread thread_;
};

}  // namespace scrutineer::reviewer
