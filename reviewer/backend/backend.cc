#include "reviewer/backend/backend.h"

namespace scrutineer::reviewer {

absl::StatusOr<std::vector<v1::Review>> ListAll(Backend& backend, const v1::ReviewFilter& filter) {
  v1::ListReviewsRequest request;
  *request.mutable_filter() = filter;
  request.set_page_size(INT32_MAX);
  std::vector<v1::Review> reviews;
  do {
    ASSIGN_OR_RETURN(const v1::ListReviewsResponse page, backend.List(request));
    reviews.insert(reviews.end(), page.reviews().begin(), page.reviews().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return reviews;
}

absl::StatusOr<std::vector<v1::TaskSummary>> ListAllTasks(Backend& backend) {
  v1::ListTasksRequest request;
  request.set_page_size(INT32_MAX);
  std::vector<v1::TaskSummary> tasks;
  do {
    ASSIGN_OR_RETURN(const v1::ListTasksResponse page, backend.ListTasks(request));
    tasks.insert(tasks.end(), page.tasks().begin(), page.tasks().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return tasks;
}

absl::StatusOr<v1::Review> GetReview(Backend& backend, const std::string& id) {
  v1::GetReviewRequest request;
  request.set_id(id);
  return backend.Get(request);
}

}  // namespace scrutineer::reviewer
