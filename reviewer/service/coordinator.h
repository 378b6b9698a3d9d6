#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "reviewer/access/caller.h"
#include "reviewer/pipeline/stages.h"
#include "reviewer/service/admission.h"
#include "reviewer/service/queue.h"

namespace scrutineer::reviewer {

// What ReviewService does, for gRPC, the web page and local commands alike. Every call checks its
// caller's permissions, and shows only what that caller may see. Thread-safe.
class Coordinator {
 public:
  using Caller = access::Caller;

  Coordinator(store::Store& store, Queue& queue, Defaults defaults)
      : store_(store), queue_(queue), admission_(store, std::move(defaults)) {}

  // In coordinator.cc.

  absl::StatusOr<std::vector<v1::Review>> Submit(
      const Caller& caller, std::span<const v1::ReviewRequest* const> requests);
  // Examines it on this thread instead of queueing it.
  absl::StatusOr<v1::Review> ReviewHere(const Caller& caller, const v1::ReviewRequest& request,
                                        Stages& stages, const Observer& observer);
  // Gives the finished review. `on_change`, which may be empty, gets the unfinished ones.
  absl::StatusOr<v1::Review> Await(const Caller& caller, const std::string& id,
                                   const KeepWaiting& keep_waiting,
                                   const std::function<void(const v1::Review&)>& on_change);
  absl::StatusOr<v1::Review> Get(const Caller& caller, const v1::GetReviewRequest& request);
  absl::StatusOr<v1::Submission> GetSubmission(const Caller& caller,
                                               const v1::GetSubmissionRequest& request);
  absl::StatusOr<v1::Review> Cancel(const Caller& caller, const v1::CancelReviewRequest& request);
  absl::StatusOr<v1::Review> Resolve(const Caller& caller, const v1::ResolveReviewRequest& request);

  absl::StatusOr<v1::Deletion> Delete(const Caller& caller, const v1::DeleteReviewRequest& request);

  // In rereview.cc. With `stages`, a run happens on this thread.
  absl::StatusOr<v1::RereviewResponse> Rereview(const Caller& caller,
                                                const v1::RereviewRequest& request,
                                                Stages* stages = nullptr,
                                                const Observer& observer = {});

  // In lists.cc.

  absl::StatusOr<v1::ListReviewsResponse> List(const Caller& caller,
                                               const v1::ListReviewsRequest& request);
  absl::StatusOr<v1::ListDeletionsResponse> ListDeletions(const Caller& caller,
                                                          const v1::ListDeletionsRequest& request);
  absl::StatusOr<v1::ListTasksResponse> ListTasks(const Caller& caller,
                                                  const v1::ListTasksRequest& request);
  absl::StatusOr<v1::Task> GetTask(const Caller& caller, const v1::GetTaskRequest& request);
  absl::StatusOr<v1::TaskSummary> RegisterTask(const Caller& caller,
                                               const v1::RegisterTaskRequest& request);

 private:
  // Whole. NotFound for one that the caller may not see.
  absl::StatusOr<v1::Review> Visible(const Caller& caller, const std::string& id,
                                     int judgement = 0);
  // What the caller may see of it. A finished review that is not to be kept goes with this.
  v1::Review HandOver(const Caller& caller, v1::Review review);
  store::QueueLimits LimitsOf(const Caller& caller) const;
  static absl::StatusOr<store::Assessment> AssessHere(const store::Subject& subject,
                                                      const store::Order& order,
                                                      v1::Submission code, Stages& stages,
                                                      const Observer& observer);

  store::Store& store_;
  Queue& queue_;
  const Admission admission_;
};

}  // namespace scrutineer::reviewer
