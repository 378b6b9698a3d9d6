#include "reviewer/backend/local_backend.h"

#include "reviewer/service/coordinator.h"

namespace scrutineer::reviewer {
namespace {

class LocalBackend : public Backend {
 public:
  LocalBackend(std::unique_ptr<store::Store> store, std::unique_ptr<Stages> stages)
      : store_(std::move(store)),
        stages_(std::move(stages)),
        queue_(*store_, metrics_, {}),
        coordinator_(*store_, queue_, {*rules::BuiltInRuleSet(rules::kDefaultRuleSet)}) {}

  absl::StatusOr<v1::Review> Review(const v1::ReviewRequest& request,
                                    const Observer& observer) override {
    return coordinator_.ReviewHere(user_, request, *stages_, observer);
  }
  absl::StatusOr<v1::RereviewResponse> Rereview(const v1::RereviewRequest& request,
                                                const Observer& observer) override {
    return coordinator_.Rereview(user_, request, stages_.get(), observer);
  }
  absl::StatusOr<v1::Review> Get(const v1::GetReviewRequest& request) override {
    return coordinator_.Get(user_, request);
  }
  absl::StatusOr<v1::Submission> GetSubmission(const v1::GetSubmissionRequest& request) override {
    return coordinator_.GetSubmission(user_, request);
  }
  absl::StatusOr<v1::ListReviewsResponse> List(const v1::ListReviewsRequest& request) override {
    return coordinator_.List(user_, request);
  }
  absl::StatusOr<v1::Review> Resolve(const v1::ResolveReviewRequest& request) override {
    return coordinator_.Resolve(user_, request);
  }
  absl::StatusOr<v1::Deletion> Delete(const v1::DeleteReviewRequest& request) override {
    return coordinator_.Delete(user_, request);
  }
  absl::StatusOr<v1::ListDeletionsResponse> ListDeletions(
      const v1::ListDeletionsRequest& request) override {
    return coordinator_.ListDeletions(user_, request);
  }
  absl::StatusOr<v1::TaskSummary> RegisterTask(const v1::RegisterTaskRequest& request) override {
    return coordinator_.RegisterTask(user_, request);
  }
  absl::StatusOr<v1::Task> GetTask(const v1::GetTaskRequest& request) override {
    return coordinator_.GetTask(user_, request);
  }
  absl::StatusOr<v1::ListTasksResponse> ListTasks(const v1::ListTasksRequest& request) override {
    return coordinator_.ListTasks(user_, request);
  }

 private:
  const access::Caller user_ = access::LocalUser();
  const std::unique_ptr<store::Store> store_;
  const std::unique_ptr<Stages> stages_;
  telemetry::Metrics metrics_;
  Queue queue_;
  Coordinator coordinator_;
};

}  // namespace

std::unique_ptr<Backend> MakeLocalBackend(std::unique_ptr<store::Store> store,
                                          std::unique_ptr<Stages> stages) {
  return std::make_unique<LocalBackend>(std::move(store), std::move(stages));
}

}  // namespace scrutineer::reviewer
