#pragma once

#include <string>
#include <vector>

#include "scrutineer/v1/review_service.pb.h"
#include "support/observer.h"
#include "support/status.h"

namespace scrutineer::reviewer {

// The review service as a command sees it, whether it is this process or a server. Thread-safe.
// See review_service.proto for what each call means.
class Backend {
 public:
  virtual ~Backend() = default;

  // Blocks until the review is DONE. A verdict, even INVALID, is not an error.
  virtual absl::StatusOr<v1::Review> Review(const v1::ReviewRequest& request,
                                            const Observer& observer) = 0;
  // Blocks until `after` has its verdict.
  virtual absl::StatusOr<v1::RereviewResponse> Rereview(const v1::RereviewRequest& request,
                                                        const Observer& observer) = 0;

  virtual absl::StatusOr<v1::Review> Get(const v1::GetReviewRequest& request) = 0;
  virtual absl::StatusOr<v1::Submission> GetSubmission(const v1::GetSubmissionRequest& request) = 0;
  virtual absl::StatusOr<v1::ListReviewsResponse> List(const v1::ListReviewsRequest& request) = 0;
  virtual absl::StatusOr<v1::Review> Resolve(const v1::ResolveReviewRequest& request) = 0;
  virtual absl::StatusOr<v1::Deletion> Delete(const v1::DeleteReviewRequest& request) = 0;
  virtual absl::StatusOr<v1::ListDeletionsResponse> ListDeletions(
      const v1::ListDeletionsRequest& request) = 0;

  virtual absl::StatusOr<v1::TaskSummary> RegisterTask(const v1::RegisterTaskRequest& request) = 0;
  virtual absl::StatusOr<v1::Task> GetTask(const v1::GetTaskRequest& request) = 0;
  virtual absl::StatusOr<v1::ListTasksResponse> ListTasks(const v1::ListTasksRequest& request) = 0;
};

// Every page of a list of reviews.
absl::StatusOr<std::vector<v1::Review>> ListAll(Backend& backend, const v1::ReviewFilter& filter);
absl::StatusOr<std::vector<v1::TaskSummary>> ListAllTasks(Backend& backend);

absl::StatusOr<v1::Review> GetReview(Backend& backend, const std::string& id);

}  // namespace scrutineer::reviewer
