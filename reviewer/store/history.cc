#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "reviewer/store/tables.h"
#include "support/acceptance.h"

namespace scrutineer::store {
namespace {

using google::protobuf::util::TimeUtil;

template <typename Message>
absl::Status ReadAll(Connection& sql, const std::string& query, int64_t review,
                     google::protobuf::RepeatedPtrField<Message>& into) {
  ASSIGN_OR_RETURN(const Rows rows, sql.Query(query, {review}));
  for (const Row& row : rows) {
    ASSIGN_OR_RETURN(*into.Add(), Parse<Message>(row[0]));
  }
  return absl::OkStatus();
}

int JudgementInForce(const v1::Review& review) {
  int number = 0;
  for (const v1::Judgement& judgement : review.judgements()) {
    if (judgement.applied()) number = judgement.number();
  }
  return number;
}

// A message can parse and still be damaged, and these numbers are used as indices.
absl::Status CheckNumbers(const v1::Review& review) {
  bool fit = true;
  for (int i = 0; i < review.judgements_size(); ++i) fit &= review.judgements(i).number() == i + 1;
  for (const v1::Resolution& resolution : review.resolutions()) {
    fit &= resolution.judgement() >= 1 && resolution.judgement() <= review.judgements_size();
  }
  return fit ? absl::OkStatus() : absl::DataLossError("the store has a damaged history");
}

void SetOutcome(v1::Verdict waived, v1::Review& review) {
  review.set_outcome(review.verdict());
  if (review.resolutions().empty()) return;
  const v1::Resolution& last = *review.resolutions().rbegin();
  if (last.decision() == v1::DECISION_REJECT) {
    review.set_outcome(v1::VERDICT_REJECTED);
    review.set_resolved(true);
    return;
  }
  if (!AcceptanceHolds(review.judgements(last.judgement() - 1),
                       review.judgements(review.judgement() - 1))) {
    return;
  }
  review.set_outcome(waived);
  review.set_resolved(true);
}

void ShowEvidence(v1::Evidence evidence, v1::Review& review) {
  if (evidence.has_timing()) review.mutable_timing()->Swap(evidence.mutable_timing());
  review.mutable_environment()->Swap(evidence.mutable_environment());
  review.mutable_checks()->Swap(evidence.mutable_checks());
  review.mutable_probes()->Swap(evidence.mutable_probes());
  review.mutable_kernels()->Swap(evidence.mutable_kernels());
  review.mutable_stage_times()->Swap(evidence.mutable_stage_times());
  review.mutable_shapes()->Swap(evidence.mutable_shapes());
  review.mutable_coverage()->Swap(evidence.mutable_coverage());
}

}  // namespace

absl::StatusOr<int64_t> Now(Connection& sql) {
  ASSIGN_OR_RETURN(const Rows rows, sql.Query(fmt::format("SELECT {}", sql.dialect().now), {}));
  return Integer(rows[0][0]);
}

absl::StatusOr<v1::Review> ReadReview(Connection& sql, int64_t review, int judgement) {
  ASSIGN_OR_RETURN(Rows rows,
                   sql.Query("SELECT request FROM reviews WHERE created = $1", {review}));
  ASSIGN_OR_RETURN(v1::Review whole, Parse<v1::Review>(rows.at(0)[0]));
  RETURN_IF_ERROR(ReadState(sql, review, whole));
  RETURN_IF_ERROR(ReadAll(sql, "SELECT summary FROM judgements WHERE review = $1 ORDER BY number",
                          review, *whole.mutable_judgements()));
  RETURN_IF_ERROR(ReadAll(sql,
                          "SELECT resolution FROM resolutions WHERE review = $1 ORDER BY number",
                          review, *whole.mutable_resolutions()));
  RETURN_IF_ERROR(CheckNumbers(whole));
  const int in_force = JudgementInForce(whole);
  const int shown = judgement == 0 ? in_force : judgement;
  if (shown == 0) return whole;

  ASSIGN_OR_RETURN(rows, sql.Query("SELECT judged, evidence, waived_verdict FROM judgements "
                                   "WHERE review = $1 AND number = $2",
                                   {review, shown}));
  if (rows.empty()) {
    return absl::NotFoundError(fmt::format("review {} has no judgement {}", whole.id(), shown));
  }
  ASSIGN_OR_RETURN(const v1::Review judged, Parse<v1::Review>(rows[0][0]));
  ASSIGN_OR_RETURN(v1::Evidence evidence, Parse<v1::Evidence>(rows[0][1]));
  whole.MergeFrom(judged);
  ShowEvidence(std::move(evidence), whole);
  whole.set_judgement(shown);
  *whole.mutable_finish_time() = whole.judgements(shown - 1).create_time();
  if (shown == in_force) SetOutcome(static_cast<v1::Verdict>(Integer(rows[0][2])), whole);
  // Pipelines score by the outcome alone, and a submission that was not read has earned none.
  if (whole.mode() == v1::REVIEW_MODE_DYNAMIC && whole.outcome() == v1::VERDICT_ACCEPTED) {
    whole.set_outcome(v1::VERDICT_INCONCLUSIVE);
  }
  return whole;
}

absl::StatusOr<v1::Judgement> AppendJudgement(Connection& sql, int64_t review, int number,
                                              const Assessment& assessment) {
  v1::Judgement summary = assessment.summary;
  summary.set_number(number);
  // A run that could not finish says nothing against an earlier one that did.
  const bool says_nothing =
      number > 1 && summary.ran() && summary.verdict() == v1::VERDICT_INCONCLUSIVE;
  summary.set_applied(!assessment.order.preview && !says_nothing);
  ASSIGN_OR_RETURN(const int64_t now, Now(sql));
  *summary.mutable_create_time() = TimeUtil::MicrosecondsToTimestamp(std::max(now, review));
  ASSIGN_OR_RETURN(const std::string rules, PutRules(sql, review, assessment.order.rules));
  RETURN_IF_ERROR(sql.Execute("INSERT INTO judgements VALUES ($1, $2, $3, $4, $5, $6, $7)",
                              {review, number, rules, int64_t{assessment.waived}, Bytes(summary),
                               Bytes(assessment.judged), Bytes(assessment.evidence)}));
  RETURN_IF_ERROR(AwaitFetch(sql, review));
  return summary;
}

}  // namespace scrutineer::store
