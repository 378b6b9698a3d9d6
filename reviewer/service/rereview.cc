#include <fmt/format.h>

#include "reviewer/access/secrets.h"
#include "reviewer/pipeline/assess.h"
#include "reviewer/service/coordinator.h"
#include "reviewer/telemetry/log.h"
#include "support/text.h"

namespace scrutineer::reviewer {
namespace {

absl::StatusOr<store::Assessment> AssessStored(const store::FinishedReview& stored,
                                               const store::Order& order) {
  ASSIGN_OR_RETURN(store::Assessment assessment, Assess(stored.subject, order, stored.evidence));
  // Tolerances decide what a run records, so no later reading of the record can change them.
  if (assessment.judged.task_hash() != stored.task_hash &&
      stored.subject.request.mode() != v1::REVIEW_MODE_STATIC) {
    return absl::FailedPreconditionError(
        fmt::format("review {} was run with other tolerances than the set's; it must be run again",
                    stored.subject.request.id()));
  }
  assessment.summary.set_ran(false);
  return assessment;
}

}  // namespace

absl::StatusOr<v1::RereviewResponse> Coordinator::Rereview(const Caller& caller,
                                                           const v1::RereviewRequest& request,
                                                           Stages* stages,
                                                           const Observer& observer) {
  RETURN_IF_ERROR(caller.Require(access::Permission::kRereview, "review again"));
  const std::string& id = request.id();
  if (!CheckLabel("", id).ok()) return store::NoSuchReview(id);
  ASSIGN_OR_RETURN(const store::FinishedReview stored, store_.GetFinished(id));
  store::Order order = stored.order;
  order.requester = caller.name;
  order.preview = request.preview();
  if (request.rules().has_toml() || !request.rules().name().empty()) {
    ASSIGN_OR_RETURN(const rules::RuleSet set, admission_.FindRules(request.rules()));
    order.rules = ChoiceOf(set);
  }
  v1::RereviewResponse response;
  response.set_id(id);
  *response.mutable_before() = stored.summary;

  // What was refused unread was not kept whole, and would only be refused again.
  const bool run = request.run() && stored.evidence.failure().stage() != v1::STAGE_INTAKE;
  if (run) order.seed = request.has_seed() ? request.seed() : access::RandomSeed();
  if (run && stages == nullptr) {
    RETURN_IF_ERROR(store_.Enqueue(id, stored.next_judgement, order, LimitsOf(caller)));
    queue_.AnnounceAgain(id);
    response.mutable_after()->set_number(stored.next_judgement);
    return response;
  }

  store::Assessment assessment;
  if (run) {
    ASSIGN_OR_RETURN(v1::Submission code,
                     store_.GetSubmission(stored.subject.request.submission_hash()));
    ASSIGN_OR_RETURN(assessment,
                     AssessHere(stored.subject, order, std::move(code), *stages, observer));
  } else {
    ASSIGN_OR_RETURN(assessment, AssessStored(stored, order));
  }
  *response.mutable_after() = assessment.summary;
  // A run is kept even as a preview, because it cannot be had again for nothing.
  if (!run && request.preview()) return response;
  ASSIGN_OR_RETURN(*response.mutable_after(),
                   store_.AddJudgement(id, stored.next_judgement, assessment));
  telemetry::LogEvent(spdlog::level::info, "judged again",
                      {{"review", id}, {"rules", assessment.summary.rule_set_name()}});
  return response;
}

}  // namespace scrutineer::reviewer
