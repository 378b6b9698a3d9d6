#include "reviewer/service/coordinator.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include "reviewer/pipeline/assess.h"
#include "reviewer/pipeline/examine.h"
#include "reviewer/telemetry/log.h"
#include "support/text.h"

namespace scrutineer::reviewer {
namespace {

using access::Permission;

constexpr size_t kMaxBatch = 1000;
constexpr size_t kMaxBatchBytes = size_t{64} << 20;
constexpr size_t kMaxReasonBytes = 4000;

size_t BytesOf(const store::NewReview& review) {
  return review.submission.ByteSizeLong() + review.order.rules.ByteSizeLong() +
         (review.subject.task ? review.subject.task->ByteSizeLong() : 0);
}

}  // namespace

store::QueueLimits Coordinator::LimitsOf(const Caller& caller) const {
  const QueueOptions& options = queue_.options();
  const bool submitter = caller.role == access::Role::kSubmitter;
  return {options.max_jobs, submitter ? options.max_jobs_of_submitter : options.max_jobs};
}

absl::StatusOr<v1::Review> Coordinator::Visible(const Caller& caller, const std::string& id,
                                                int judgement) {
  RETURN_IF_ERROR(caller.Require(Permission::kReadOwn, "read reviews"));
  if (!CheckLabel("", id).ok()) return store::NoSuchReview(id);
  absl::StatusOr<v1::Review> review = store_.Get(id, judgement);
  if (absl::IsNotFound(review.status()) && caller.May(Permission::kReadAll)) {
    if (const absl::StatusOr<v1::Deletion> record = store_.GetDeletion(id); record.ok()) {
      return absl::NotFoundError(
          fmt::format("review {} was deleted by {} at {}{}{}", id, record->deleter(),
                      google::protobuf::util::TimeUtil::ToString(record->delete_time()),
                      record->reason().empty() ? "" : ": ", record->reason()));
    }
  }
  if (review.ok() && !caller.Sees(*review)) return store::NoSuchReview(id);
  return review;
}

v1::Review Coordinator::HandOver(const Caller& caller, v1::Review review) {
  // If this fails, a sweep removes it later.
  if (review.state() == v1::REVIEW_STATE_DONE) {
    store_.DropIfUnkept(review.id(), caller.name).IgnoreError();
  }
  return caller.View(std::move(review));
}

absl::StatusOr<std::vector<v1::Review>> Coordinator::Submit(
    const Caller& caller, std::span<const v1::ReviewRequest* const> requests) {
  RETURN_IF_ERROR(caller.Require(Permission::kSubmit, "submit"));
  if (requests.size() > kMaxBatch) {
    return absl::InvalidArgumentError(fmt::format("the limit is {} reviews a batch", kMaxBatch));
  }
  std::vector<v1::Review> reviews(requests.size());
  std::vector<store::NewReview> admitted;
  std::vector<size_t> places;
  size_t bytes = 0;
  for (size_t i = 0; i < requests.size(); ++i) {
    RETURN_IF_ERROR(CheckLabel("the request id", requests[i]->request_id()));
    // Before admission, since its task or the default rule set may have changed since.
    ASSIGN_OR_RETURN(auto first, store_.FindRequest(caller.name, requests[i]->request_id(),
                                                    HashRequest(*requests[i])));
    if (first) {
      if (!caller.Sees(*first)) return absl::AlreadyExistsError("that request id is taken");
      reviews[i] = *std::move(first);
      continue;
    }
    absl::StatusOr<store::NewReview> review = admission_.Admit(caller, *requests[i]);
    if (!review.ok()) {
      const std::string place = requests.size() > 1 ? fmt::format("requests[{}]: ", i) : "";
      return absl::Status(review.status().code(), place + MessageOf(review.status()));
    }
    bytes += BytesOf(*review);
    if (bytes > kMaxBatchBytes) {
      return absl::InvalidArgumentError("with its tasks, the batch is over the limit of 64 MiB");
    }
    admitted.push_back(*std::move(review));
    places.push_back(i);
  }
  if (!admitted.empty()) {
    ASSIGN_OR_RETURN(auto added, store_.Add(admitted, LimitsOf(caller)));
    for (size_t i = 0; i < added.size(); ++i) {
      if (added[i].is_new) queue_.Announce(added[i].review);
      reviews[places[i]] = std::move(added[i].review);
    }
  }
  for (v1::Review& review : reviews) review = HandOver(caller, std::move(review));
  return reviews;
}

absl::StatusOr<store::Assessment> Coordinator::AssessHere(const store::Subject& subject,
                                                          const store::Order& order,
                                                          v1::Submission code, Stages& stages,
                                                          const Observer& observer) {
  ASSIGN_OR_RETURN(const v1::Job job, MakeJob(subject, order, std::move(code)));
  v1::Evidence evidence = Examine(stages, job, observer);
  if (observer.stop.stop_requested()) return absl::CancelledError("interrupted");
  return Assess(subject, order, std::move(evidence));
}

absl::StatusOr<v1::Review> Coordinator::ReviewHere(const Caller& caller,
                                                   const v1::ReviewRequest& request, Stages& stages,
                                                   const Observer& observer) {
  ASSIGN_OR_RETURN(store::NewReview review, admission_.Admit(caller, request));
  if (!review.assessment) {
    ASSIGN_OR_RETURN(review.assessment,
                     AssessHere(review.subject, review.order, review.submission, stages, observer));
  }
  std::unique_ptr<store::Store> scratch;
  if (!review.keep) {
    ASSIGN_OR_RETURN(scratch, store::Store::Open(std::string(store::kInMemory)));
  }
  ASSIGN_OR_RETURN(auto added, (scratch ? *scratch : store_).Add({&review, 1}, {}));
  return caller.View(std::move(added[0].review));
}

absl::StatusOr<v1::Review> Coordinator::Await(
    const Caller& caller, const std::string& id, const KeepWaiting& keep_waiting,
    const std::function<void(const v1::Review&)>& on_change) {
  ASSIGN_OR_RETURN(v1::Review review, Visible(caller, id));
  // It may be queued again between ending and being read.
  while (review.state() != v1::REVIEW_STATE_DONE) {
    std::string shown;
    RETURN_IF_ERROR(queue_.Follow(id, keep_waiting, [&](const v1::Review& state) {
      if (!on_change || state.state() == v1::REVIEW_STATE_DONE) return;
      review.clear_progress();
      review.MergeFrom(state);
      // A submitter is not shown progress, nor the moments at which it changes.
      const v1::Review view = caller.View(review);
      if (std::exchange(shown, view.SerializeAsString()) != view.SerializeAsString()) {
        on_change(view);
      }
    }));
    ASSIGN_OR_RETURN(review, store_.Get(id));
  }
  return HandOver(caller, std::move(review));
}

absl::StatusOr<v1::Review> Coordinator::Get(const Caller& caller,
                                            const v1::GetReviewRequest& request) {
  if (request.judgement() != 0) {
    RETURN_IF_ERROR(caller.Require(Permission::kReadAll, "read a review's history"));
  }
  ASSIGN_OR_RETURN(v1::Review review, Visible(caller, request.id(), request.judgement()));
  return HandOver(caller, std::move(review));
}

absl::StatusOr<v1::Submission> Coordinator::GetSubmission(const Caller& caller,
                                                          const v1::GetSubmissionRequest& request) {
  ASSIGN_OR_RETURN(const v1::Review review, Visible(caller, request.id()));
  return store_.GetSubmission(review.submission_hash());
}

absl::StatusOr<v1::Review> Coordinator::Cancel(const Caller& caller,
                                               const v1::CancelReviewRequest& request) {
  RETURN_IF_ERROR(Visible(caller, request.id()).status());
  const absl::StatusOr<store::QueuedJob> job = store_.GetJob(request.id());
  if (job.ok() && job->order.requester != caller.name) {
    RETURN_IF_ERROR(caller.Require(Permission::kCancelAny, "cancel what another asked for"));
  }
  const absl::Status status = job.ok() ? queue_.Cancel(*job, caller.name) : job.status();
  if (!absl::IsFailedPrecondition(status)) RETURN_IF_ERROR(status);
  ASSIGN_OR_RETURN(v1::Review review, store_.Get(request.id()));
  return HandOver(caller, std::move(review));
}

absl::StatusOr<v1::Review> Coordinator::Resolve(const Caller& caller,
                                                const v1::ResolveReviewRequest& request) {
  RETURN_IF_ERROR(caller.Require(Permission::kResolve, "resolve a review"));
  if (request.decision() != v1::DECISION_ACCEPT && request.decision() != v1::DECISION_REJECT) {
    return absl::InvalidArgumentError("the decision must be to accept or to reject");
  }
  const std::string reason(absl::StripAsciiWhitespace(request.reason()));
  if (reason.empty() || reason.size() > kMaxReasonBytes) {
    return absl::InvalidArgumentError(
        fmt::format("a decision needs a reason, of at most {} bytes", kMaxReasonBytes));
  }
  RETURN_IF_ERROR(Visible(caller, request.id()).status());
  v1::Resolution resolution;
  resolution.set_decision(request.decision());
  resolution.set_reason(ValidUtf8(reason));
  resolution.set_reviewer(caller.name);
  resolution.set_judgement(request.judgement());
  ASSIGN_OR_RETURN(v1::Review review, store_.Resolve(request.id(), std::move(resolution)));
  telemetry::LogEvent(spdlog::level::info, "resolved",
                      {{"review", review.id()},
                       {"reviewer", caller.name},
                       {"accepted", request.decision() == v1::DECISION_ACCEPT}});
  return caller.View(std::move(review));
}

absl::StatusOr<v1::Deletion> Coordinator::Delete(const Caller& caller,
                                                 const v1::DeleteReviewRequest& request) {
  RETURN_IF_ERROR(caller.Require(Permission::kDeleteOwn, "delete a review"));
  if (!CheckLabel("", request.id()).ok()) return store::NoSuchReview(request.id());
  RETURN_IF_ERROR(CheckLabel("the reason", request.reason()));
  v1::Deletion asked;
  asked.set_id(request.id());
  asked.set_deleter(caller.name);
  asked.set_reason(request.reason());
  ASSIGN_OR_RETURN(v1::Deletion record,
                   store_.Delete(std::move(asked), !caller.May(Permission::kDeleteAny)));
  queue_.AnnounceDeleted(record);
  return record;
}

}  // namespace scrutineer::reviewer
