#include <atomic>

#include "reviewer/access/secrets.h"
#include "reviewer/transport/channel.h"
#include "reviewer/transport/remote.h"
#include "scrutineer/v1/review_service.grpc.pb.h"
#include "support/pause.h"

namespace scrutineer::transport {
namespace {

using Clock = std::chrono::steady_clock;
using Stub = v1::ReviewService::Stub;

constexpr std::chrono::seconds kCallTimeout{60};
constexpr std::chrono::seconds kCancelTimeout{5};
constexpr std::chrono::seconds kRestartPatience{60};
constexpr std::chrono::milliseconds kRetryPause{500};
constexpr size_t kRequestIdBytes = 16;

class RemoteBackend : public reviewer::Backend {
 public:
  explicit RemoteBackend(Channel channel) : channel_(std::move(channel)), stub_(channel_.get()) {}

  absl::StatusOr<v1::Review> Review(const v1::ReviewRequest& request,
                                    const Observer& observer) override {
    v1::ReviewRequest repeatable = request;
    if (request.request_id().empty()) repeatable.set_request_id(access::RandomHex(kRequestIdBytes));
    ASSIGN_OR_RETURN(v1::Review review, Repeat(&Stub::SubmitReview, repeatable, observer.stop));
    if (review.state() == v1::REVIEW_STATE_DONE) return review;
    return Await(review.id(), observer);
  }

  absl::StatusOr<v1::RereviewResponse> Rereview(const v1::RereviewRequest& request,
                                                const Observer& observer) override {
    ASSIGN_OR_RETURN(v1::RereviewResponse response, Once(&Stub::Rereview, request));
    if (response.after().verdict() != v1::VERDICT_UNSPECIFIED) return response;
    ASSIGN_OR_RETURN(const v1::Review review, Await(request.id(), observer));
    for (const v1::Judgement& judgement : review.judgements()) {
      if (judgement.number() == response.after().number()) *response.mutable_after() = judgement;
    }
    return response;
  }

  absl::StatusOr<v1::Review> Get(const v1::GetReviewRequest& request) override {
    return Repeat(&Stub::GetReview, request);
  }
  absl::StatusOr<v1::Submission> GetSubmission(const v1::GetSubmissionRequest& request) override {
    return Repeat(&Stub::GetSubmission, request);
  }
  absl::StatusOr<v1::ListReviewsResponse> List(const v1::ListReviewsRequest& request) override {
    return Repeat(&Stub::ListReviews, request);
  }
  absl::StatusOr<v1::Review> Resolve(const v1::ResolveReviewRequest& request) override {
    return Once(&Stub::ResolveReview, request);
  }
  absl::StatusOr<v1::Deletion> Delete(const v1::DeleteReviewRequest& request) override {
    return Repeat(&Stub::DeleteReview, request);
  }
  absl::StatusOr<v1::ListDeletionsResponse> ListDeletions(
      const v1::ListDeletionsRequest& request) override {
    return Repeat(&Stub::ListDeletions, request);
  }
  absl::StatusOr<v1::TaskSummary> RegisterTask(const v1::RegisterTaskRequest& request) override {
    return Repeat(&Stub::RegisterTask, request);
  }
  absl::StatusOr<v1::Task> GetTask(const v1::GetTaskRequest& request) override {
    return Repeat(&Stub::GetTask, request);
  }
  absl::StatusOr<v1::ListTasksResponse> ListTasks(const v1::ListTasksRequest& request) override {
    return Repeat(&Stub::ListTasks, request);
  }

 private:
  template <typename Request, typename Response>
  using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

  template <typename Request, typename Response>
  absl::StatusOr<Response> Once(Method<Request, Response> method, const Request& request,
                                const std::stop_token& stop = {}) {
    auto response = channel_.Unary(stub_, method, request, kCallTimeout, stop);
    if (response.ok()) answered_ = true;
    return response;
  }

  // For calls that are safe to repeat.
  template <typename Request, typename Response>
  absl::StatusOr<Response> Repeat(Method<Request, Response> method, const Request& request,
                                  const std::stop_token& stop = {}) {
    const Clock::time_point start = Clock::now();
    auto response = Once(method, request, stop);
    while (ShouldRetry(response.status(), start, stop)) response = Once(method, request, stop);
    return response;
  }

  bool ShouldRetry(const absl::Status& status, Clock::time_point last_heard,
                   const std::stop_token& stop) const {
    return absl::IsUnavailable(status) && answered_ &&
           Clock::now() - last_heard < kRestartPatience && Pause(kRetryPause, stop);
  }

  absl::StatusOr<v1::Review> Await(const std::string& id, const Observer& observer) {
    v1::WatchReviewRequest request;
    request.set_id(id);
    v1::Review review;
    Clock::time_point last_heard = Clock::now();
    const auto watch = [&](grpc::ClientContext& context) {
      const auto stream = stub_.WatchReview(&context, request);
      bool heard = false;
      for (; stream->Read(&review); heard = true) {
        if (review.state() == v1::REVIEW_STATE_QUEUED) {
          observer.Report(v1::STAGE_INTAKE, "waiting for a worker");
        } else if (review.state() == v1::REVIEW_STATE_RUNNING) {
          observer.Report(review.progress().stage(),
                          review.has_progress() ? review.progress().message() : "running");
        }
      }
      if (heard) last_heard = Clock::now();
      return stream->Finish();
    };
    absl::Status status = channel_.Call(std::nullopt, observer.stop, watch);
    while (ShouldRetry(status, last_heard, observer.stop)) {
      status = channel_.Call(std::nullopt, observer.stop, watch);
    }
    if (status.ok()) return review;
    if (observer.stop.stop_requested()) {
      v1::CancelReviewRequest cancel;
      cancel.set_id(id);
      channel_.Unary(stub_, &Stub::CancelReview, cancel, kCancelTimeout).IgnoreError();
    }
    return status;
  }

  Channel channel_;
  Stub stub_;
  std::atomic<bool> answered_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<reviewer::Backend>> ConnectBackend(const Endpoint& endpoint) {
  ASSIGN_OR_RETURN(Channel channel, Channel::Open(endpoint));
  return std::make_unique<RemoteBackend>(std::move(channel));
}

}  // namespace scrutineer::transport
