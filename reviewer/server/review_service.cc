#include "reviewer/server/grpc_services.h"
#include "scrutineer/v1/review_service.grpc.pb.h"

namespace scrutineer::server {
namespace {

using access::Caller;
using grpc::ServerContext;
using reviewer::Coordinator;

class ReviewService final : public v1::ReviewService::Service {
 public:
  ReviewService(Gate& gate, Coordinator& coordinator) : gate_(gate), coordinator_(coordinator) {}

  grpc::Status RunReview(ServerContext* context, const v1::ReviewRequest* request,
                         v1::Review* response) override {
    return gate_.HandleWaiting(*context, __func__, [&](const Caller& caller) -> absl::Status {
      ASSIGN_OR_RETURN(v1::Review submitted, Submit(caller, request));
      if (submitted.state() == v1::REVIEW_STATE_DONE) {
        *response = std::move(submitted);
        return absl::OkStatus();
      }
      absl::StatusOr<v1::Review> finished =
          coordinator_.Await(caller, submitted.id(), gate_.WhileWanted(*context), nullptr);
      if (!finished.ok() && request->request_id().empty()) {
        // Nobody has its id, so nobody will ask for it.
        v1::CancelReviewRequest cancel;
        cancel.set_id(submitted.id());
        coordinator_.Cancel(caller, cancel).IgnoreError();
      }
      ASSIGN_OR_RETURN(*response, std::move(finished));
      return absl::OkStatus();
    });
  }

  grpc::Status SubmitReview(ServerContext* context, const v1::ReviewRequest* request,
                            v1::Review* response) override {
    return gate_.Answer(context, __func__, response,
                        [&](const Caller& caller) { return Submit(caller, request); });
  }

  grpc::Status BatchSubmitReviews(ServerContext* context,
                                  const v1::BatchSubmitReviewsRequest* request,
                                  v1::BatchSubmitReviewsResponse* response) override {
    return gate_.Handle(*context, __func__, [&](const Caller& caller) -> absl::Status {
      RETURN_IF_ERROR(gate_.CheckOpen());
      const std::vector<const v1::ReviewRequest*> requests(request->requests().pointer_begin(),
                                                           request->requests().pointer_end());
      ASSIGN_OR_RETURN(std::vector<v1::Review> reviews, coordinator_.Submit(caller, requests));
      for (v1::Review& review : reviews) *response->add_reviews() = std::move(review);
      return absl::OkStatus();
    });
  }

  grpc::Status WatchReview(ServerContext* context, const v1::WatchReviewRequest* request,
                           grpc::ServerWriter<v1::Review>* stream) override {
    return gate_.HandleWaiting(*context, __func__, [&](const Caller& caller) -> absl::Status {
      const auto send = [stream](const v1::Review& review) { stream->Write(review); };
      ASSIGN_OR_RETURN(
          const v1::Review finished,
          coordinator_.Await(caller, request->id(), gate_.WhileWanted(*context), send));
      send(finished);
      return absl::OkStatus();
    });
  }

  grpc::Status Rereview(ServerContext* context, const v1::RereviewRequest* request,
                        v1::RereviewResponse* response) override {
    return gate_.Answer(context, __func__, response, [&](const Caller& caller) {
      return coordinator_.Rereview(caller, *request);
    });
  }

  grpc::Status GetReview(ServerContext* context, const v1::GetReviewRequest* request,
                         v1::Review* response) override {
    return Forward(context, __func__, &Coordinator::Get, request, response);
  }
  grpc::Status GetSubmission(ServerContext* context, const v1::GetSubmissionRequest* request,
                             v1::Submission* response) override {
    return Forward(context, __func__, &Coordinator::GetSubmission, request, response);
  }
  grpc::Status ListReviews(ServerContext* context, const v1::ListReviewsRequest* request,
                           v1::ListReviewsResponse* response) override {
    return Forward(context, __func__, &Coordinator::List, request, response);
  }
  grpc::Status CancelReview(ServerContext* context, const v1::CancelReviewRequest* request,
                            v1::Review* response) override {
    return Forward(context, __func__, &Coordinator::Cancel, request, response);
  }
  grpc::Status ResolveReview(ServerContext* context, const v1::ResolveReviewRequest* request,
                             v1::Review* response) override {
    return Forward(context, __func__, &Coordinator::Resolve, request, response);
  }
  grpc::Status DeleteReview(ServerContext* context, const v1::DeleteReviewRequest* request,
                            v1::Deletion* response) override {
    return Forward(context, __func__, &Coordinator::Delete, request, response);
  }
  grpc::Status ListDeletions(ServerContext* context, const v1::ListDeletionsRequest* request,
                             v1::ListDeletionsResponse* response) override {
    return Forward(context, __func__, &Coordinator::ListDeletions, request, response);
  }
  grpc::Status RegisterTask(ServerContext* context, const v1::RegisterTaskRequest* request,
                            v1::TaskSummary* response) override {
    return Forward(context, __func__, &Coordinator::RegisterTask, request, response);
  }
  grpc::Status GetTask(ServerContext* context, const v1::GetTaskRequest* request,
                       v1::Task* response) override {
    return Forward(context, __func__, &Coordinator::GetTask, request, response);
  }
  grpc::Status ListTasks(ServerContext* context, const v1::ListTasksRequest* request,
                         v1::ListTasksResponse* response) override {
    return Forward(context, __func__, &Coordinator::ListTasks, request, response);
  }

 private:
  template <typename Method, typename Request, typename Response>
  grpc::Status Forward(const ServerContext* context, const char* name, Method method,
                       const Request* request, Response* response) {
    return gate_.Answer(context, name, response, [&](const Caller& caller) {
      return (coordinator_.*method)(caller, *request);
    });
  }

  absl::StatusOr<v1::Review> Submit(const Caller& caller, const v1::ReviewRequest* request) {
    RETURN_IF_ERROR(gate_.CheckOpen());
    ASSIGN_OR_RETURN(std::vector<v1::Review> reviews, coordinator_.Submit(caller, {&request, 1}));
    return std::move(reviews[0]);
  }

  Gate& gate_;
  Coordinator& coordinator_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeReviewService(Gate& gate, Coordinator& coordinator) {
  return std::make_unique<ReviewService>(gate, coordinator);
}

}  // namespace scrutineer::server
