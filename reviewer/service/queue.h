#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "reviewer/service/wakeups.h"
#include "reviewer/store/store.h"
#include "reviewer/telemetry/metrics.h"
#include "scrutineer/v1/worker_service.pb.h"

namespace scrutineer::reviewer {

struct QueueOptions {
  int64_t max_jobs = 10'000;
  int64_t max_jobs_of_submitter = 100;
  std::chrono::milliseconds lease{30'000};
  int max_attempts = 3;
};

// Asked a few times a second by a call that waits. An error ends the wait.
using KeepWaiting = std::function<absl::Status()>;

// Hands unfinished reviews to workers, judges what comes back, and tells those who wait. It checks
// no permissions. Thread-safe.
class Queue {
 public:
  Queue(store::Store& store, telemetry::Metrics& metrics, QueueOptions options)
      : store_(store), metrics_(metrics), options_(options) {}

  const QueueOptions& options() const { return options_; }

  // For a review that has just been stored, and for one that has just been queued again.
  void Announce(const v1::Review& review);
  void AnnounceAgain(const std::string& id);
  // Wakes those who wait for it.
  void AnnounceDeleted(const v1::Deletion& deletion);

  // Calls `on_change` with the state and progress now and whenever they change, until it is DONE.
  // It outlasts a restart of the database.
  absl::Status Follow(const std::string& id, const KeepWaiting& keep_waiting,
                      const std::function<void(const v1::Review&)>& on_change);

  // As WorkerService. See store::LeaseTerms for `last_resort`.
  absl::StatusOr<v1::LeaseJobResponse> Lease(const v1::LeaseJobRequest& request, bool last_resort,
                                             const KeepWaiting& keep_waiting);
  absl::Status Renew(const v1::RenewLeaseRequest& request);
  absl::Status Complete(const v1::CompleteJobRequest& request);
  absl::Status Release(const v1::ReleaseJobRequest& request);

  // FailedPrecondition if the job has ended.
  absl::Status Cancel(const store::QueuedJob& job, const std::string& canceller);

  // Ends the jobs that are past their deadline or out of attempts, and removes the reviews that
  // nobody has fetched and that are not to be kept. Any server may call it.
  absl::Status Sweep();

 private:
  absl::StatusOr<v1::LeaseJobResponse> LeaseNow(const store::LeaseTerms& terms);
  absl::Status Deliver(const v1::CompleteJobRequest& request);
  absl::Status EndOverdue(const store::OverdueJob& overdue);
  // Gives any status but DataLoss back as it is.
  absl::Status AbandonIfDamaged(const std::string& id, const absl::Status& status);
  absl::Status Finish(const store::QueuedJob& job, const std::optional<std::string>& token,
                      v1::Evidence evidence);

  store::Store& store_;
  telemetry::Metrics& metrics_;
  const QueueOptions options_;
  Wakeups wakeups_;
};

}  // namespace scrutineer::reviewer
