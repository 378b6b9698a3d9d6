#include "reviewer/service/queue.h"

#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "reviewer/access/secrets.h"
#include "reviewer/pipeline/assess.h"
#include "reviewer/pipeline/examine.h"
#include "reviewer/render/words.h"
#include "reviewer/telemetry/log.h"
#include "support/text.h"

namespace scrutineer::reviewer {
namespace {

using google::protobuf::util::TimeUtil;
using std::chrono::milliseconds;
using telemetry::LogEvent;

constexpr std::string_view kNewJobs = "new jobs";
constexpr milliseconds kLeaseWait{5000};
// How soon another server's change is noticed.
constexpr milliseconds kShortestPoll{50};
constexpr milliseconds kLongestPoll{400};
constexpr size_t kLeaseTokenBytes = 16;

void Slow(milliseconds& poll) { poll = std::min(poll * 2, kLongestPoll); }

double SecondsBetween(const google::protobuf::Timestamp& start,
                      const google::protobuf::Timestamp& end) {
  return static_cast<double>(TimeUtil::DurationToMicroseconds(end - start)) / 1e6;
}

}  // namespace

void Queue::Announce(const v1::Review& review) {
  LogEvent(spdlog::level::info, "submitted",
           {{"review", review.id()}, {"author", review.author()}, {"task", review.task_name()}});
  metrics_.CountSubmitted();
  if (review.state() == v1::REVIEW_STATE_DONE) {
    metrics_.CountFinished(review.verdict(), review.mode(), 0);
    LogEvent(spdlog::level::info, "finished",
             {{"review", review.id()}, {"verdict", render::VerdictName(review.verdict())}});
  }
  wakeups_.Notify(kNewJobs);
}

void Queue::AnnounceAgain(const std::string& id) {
  LogEvent(spdlog::level::info, "queued again", {{"review", id}});
  wakeups_.Notify(kNewJobs);
}

void Queue::AnnounceDeleted(const v1::Deletion& deletion) {
  LogEvent(spdlog::level::info, "deleted",
           {{"review", deletion.id()}, {"deleter", deletion.deleter()}});
  wakeups_.Notify(deletion.id());
}

absl::Status Queue::AbandonIfDamaged(const std::string& id, const absl::Status& status) {
  if (!absl::IsDataLoss(status)) return status;
  RETURN_IF_ERROR(store_.Abandon(id, status));
  LogEvent(spdlog::level::err, "abandoned", {{"review", id}, {"error", MessageOf(status)}});
  wakeups_.Notify(id);
  return absl::OkStatus();
}

absl::Status Queue::Follow(const std::string& id, const KeepWaiting& keep_waiting,
                           const std::function<void(const v1::Review&)>& on_change) {
  std::string reported;
  for (milliseconds poll = kShortestPoll;; Slow(poll)) {
    const uint64_t mark = wakeups_.Mark(id);
    const absl::StatusOr<v1::Review> state = store_.Peek(id);
    if (!state.ok() && !absl::IsUnavailable(state.status())) return state.status();
    if (state.ok() && state->SerializeAsString() != reported) {
      reported = state->SerializeAsString();
      on_change(*state);
      if (state->state() == v1::REVIEW_STATE_DONE) return absl::OkStatus();
    }
    RETURN_IF_ERROR(keep_waiting());
    wakeups_.Wait(id, mark, poll);
  }
}

absl::StatusOr<v1::LeaseJobResponse> Queue::LeaseNow(const store::LeaseTerms& terms) {
  v1::LeaseJobResponse response;
  ASSIGN_OR_RETURN(const std::optional<store::QueuedJob> queued, store_.Lease(terms));
  if (!queued) return response;
  const v1::Review& request = queued->subject.request;
  absl::StatusOr<v1::Submission> code = store_.GetSubmission(request.submission_hash());
  if (code.ok() && code->files().empty()) code = absl::DataLossError("the store lacks its code");
  if (!code.ok()) {
    const absl::Status status = AbandonIfDamaged(request.id(), code.status());
    // The review may have been deleted just now.
    if (!absl::IsFailedPrecondition(status)) RETURN_IF_ERROR(status);
    return response;
  }
  v1::Job& job = *response.mutable_job();
  ASSIGN_OR_RETURN(job, MakeJob(queued->subject, queued->order, *std::move(code)));
  if (queued->screening) job.set_mode(v1::REVIEW_MODE_STATIC);
  job.mutable_lease()->set_review_id(request.id());
  job.mutable_lease()->set_token(terms.token);
  *job.mutable_lease_duration() = TimeUtil::MicrosecondsToDuration(terms.duration.count());
  LogEvent(spdlog::level::info, "leased", {{"review", request.id()}, {"worker", terms.worker}});
  wakeups_.Notify(request.id());
  return response;
}

absl::StatusOr<v1::LeaseJobResponse> Queue::Lease(const v1::LeaseJobRequest& request,
                                                  bool last_resort,
                                                  const KeepWaiting& keep_waiting) {
  RETURN_IF_ERROR(CheckLabel("the worker's name", request.worker()));
  const auto offers = [&](v1::DeviceKind kind) {
    return std::count(request.devices().begin(), request.devices().end(), kind) > 0;
  };
  const store::LeaseTerms terms{.worker = request.worker(),
                                .cpu = offers(v1::DEVICE_KIND_CPU),
                                .gpu = offers(v1::DEVICE_KIND_CUDA),
                                .last_resort = last_resort,
                                .token = access::RandomHex(kLeaseTokenBytes),
                                .duration = options_.lease,
                                .max_attempts = options_.max_attempts};
  const auto deadline = std::chrono::steady_clock::now() + kLeaseWait;
  for (milliseconds poll = kShortestPoll;; Slow(poll)) {
    RETURN_IF_ERROR(keep_waiting());
    const uint64_t mark = wakeups_.Mark(kNewJobs);
    ASSIGN_OR_RETURN(v1::LeaseJobResponse response, LeaseNow(terms));
    if (response.has_job() || std::chrono::steady_clock::now() > deadline) return response;
    wakeups_.Wait(kNewJobs, mark, poll);
  }
}

absl::Status Queue::Renew(const v1::RenewLeaseRequest& request) {
  const v1::Lease& lease = request.lease();
  RETURN_IF_ERROR(
      store_.Renew(lease.review_id(), lease.token(), options_.lease, request.progress()));
  wakeups_.Notify(lease.review_id());
  return absl::OkStatus();
}

absl::Status Queue::Finish(const store::QueuedJob& job, const std::optional<std::string>& token,
                           v1::Evidence evidence) {
  const v1::Review& request = job.subject.request;
  ASSIGN_OR_RETURN(const store::Assessment assessment,
                   Assess(job.subject, job.order, std::move(evidence)));
  ASSIGN_OR_RETURN(const v1::Judgement judgement,
                   store_.Finish(request.id(), job.judgement, token, assessment));
  if (judgement.number() == 1) {
    metrics_.CountFinished(judgement.verdict(), request.mode(),
                           SecondsBetween(request.create_time(), judgement.create_time()));
  }
  nlohmann::ordered_json fields = {{"review", request.id()},
                                   {"verdict", render::VerdictName(judgement.verdict())}};
  if (assessment.judged.has_failure()) {
    fields["cause"] = render::CauseName(assessment.judged.failure().cause());
  }
  LogEvent(spdlog::level::info, "finished", std::move(fields));
  wakeups_.Notify(request.id());
  return absl::OkStatus();
}

absl::Status Queue::Deliver(const v1::CompleteJobRequest& request) {
  const v1::Lease& lease = request.lease();
  ASSIGN_OR_RETURN(const store::QueuedJob job, store_.GetJob(lease.review_id()));
  if (!job.screening || !IsWorthRunning(request.evidence())) {
    return Finish(job, lease.token(), request.evidence());
  }
  RETURN_IF_ERROR(store_.PassScreening(lease.review_id(), lease.token()));
  wakeups_.Notify(kNewJobs);
  return absl::OkStatus();
}

absl::Status Queue::Complete(const v1::CompleteJobRequest& request) {
  const v1::Lease& lease = request.lease();
  absl::Status status = AbandonIfDamaged(lease.review_id(), Deliver(request));
  if (absl::IsFailedPrecondition(status)) {
    metrics_.CountStaleResult();
    LogEvent(spdlog::level::warn, "stale result refused", {{"review", lease.review_id()}});
  }
  return status;
}

absl::Status Queue::Release(const v1::ReleaseJobRequest& request) {
  const v1::Lease& lease = request.lease();
  RETURN_IF_ERROR(store_.Release(lease.review_id(), lease.token()));
  LogEvent(spdlog::level::info, "released", {{"review", lease.review_id()}});
  wakeups_.Notify(lease.review_id());
  wakeups_.Notify(kNewJobs);
  return absl::OkStatus();
}

absl::Status Queue::Cancel(const store::QueuedJob& job, const std::string& canceller) {
  return Finish(job, std::nullopt,
                FailedWith(v1::FAILURE_CAUSE_CANCELLED, "cancelled by " + canceller, true));
}

absl::Status Queue::EndOverdue(const store::OverdueJob& overdue) {
  ASSIGN_OR_RETURN(const store::QueuedJob job, store_.GetJob(overdue.id));
  if (job.judgement != overdue.judgement) return absl::OkStatus();
  return Finish(job, std::nullopt,
                overdue.past_deadline
                    ? FailedWith(v1::FAILURE_CAUSE_DEADLINE_EXCEEDED,
                                 "the review did not finish within its timeout", true)
                    : FailedWith(v1::FAILURE_CAUSE_WORKER_LOST,
                                 fmt::format("its worker was lost on each of {} attempts",
                                             options_.max_attempts),
                                 false));
}

absl::Status Queue::Sweep() {
  ASSIGN_OR_RETURN(const auto overdue_jobs, store_.Overdue(options_.max_attempts));
  for (const store::OverdueJob& overdue : overdue_jobs) {
    const absl::Status status = AbandonIfDamaged(overdue.id, EndOverdue(overdue));
    // Another server may have been quicker.
    if (!absl::IsFailedPrecondition(status)) RETURN_IF_ERROR(status);
  }
  RETURN_IF_ERROR(store_.DropUnfetched());
  ASSIGN_OR_RETURN(const store::QueueSize size, store_.MeasureQueue());
  metrics_.SetQueue(size.waiting, size.running);
  return absl::OkStatus();
}

}  // namespace scrutineer::reviewer
