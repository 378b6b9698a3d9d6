#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include <set>

#include "reviewer/store/store.h"
#include "reviewer/store/tables.h"
#include "support/text.h"

namespace scrutineer::store {
namespace {

// One finding for each rule: the first, which is the gravest.
v1::Review InBrief(v1::Review review) {
  google::protobuf::RepeatedPtrField<v1::Finding> findings;
  findings.Swap(review.mutable_findings());
  std::set<std::string> rules;
  for (const v1::Finding& finding : findings) {
    if (finding.refuted() || !rules.insert(finding.rule_id()).second) continue;
    v1::Finding& brief = *review.add_findings();
    brief.set_rule_id(finding.rule_id());
    brief.set_action(finding.action());
  }
  if (review.has_timing()) review.mutable_timing()->clear_cases();
  if (review.has_failure()) {
    review.mutable_failure()->clear_message();
    review.mutable_failure()->clear_output();
  }
  if (review.has_environment()) review.mutable_environment()->clear_versions();
  review.clear_checks();
  review.clear_probes();
  review.clear_kernels();
  review.clear_stage_times();
  review.clear_shapes();
  review.clear_coverage();
  review.clear_judgements();
  review.clear_resolutions();
  review.clear_progress();
  return review;
}

// Rounded up, which suits both ends of a half-open range of whole microseconds.
int64_t MicrosecondsOf(const google::protobuf::Timestamp& time) {
  return (time.seconds() * 1'000'000) + ((time.nanos() + 999) / 1000);
}

// `row` has the review's key, id and brief.
v1::Review ReadBrief(Connection& sql, const Row& row) {
  absl::StatusOr<v1::Review> review = Parse<v1::Review>(row[2]);
  if (review.ok() && !row[1].empty() && review->id() == row[1]) return *std::move(review);
  review = row[1].empty() ? absl::DataLossError("the store lacks its row")
                          : ReadReview(sql, Integer(row[0]));
  if (review.ok()) return InBrief(*std::move(review));

  v1::Review damaged;
  damaged.set_id(ValidUtf8(row[1]));
  *damaged.mutable_create_time() =
      google::protobuf::util::TimeUtil::MicrosecondsToTimestamp(Integer(row[0]));
  damaged.set_verdict(v1::VERDICT_INCONCLUSIVE);
  damaged.set_outcome(v1::VERDICT_INCONCLUSIVE);
  *damaged.mutable_failure() = DamageFailure(review.status());
  return damaged;
}

}  // namespace

v1::Failure DamageFailure(const absl::Status& damage) {
  v1::Failure failure;
  failure.set_cause(v1::FAILURE_CAUSE_INTERNAL);
  failure.set_message(ValidUtf8("the review cannot be read: " + MessageOf(damage)));
  failure.set_retryable(true);
  return failure;
}

absl::StatusOr<v1::Review> Relist(Connection& sql, int64_t review) {
  ASSIGN_OR_RETURN(v1::Review whole, ReadReview(sql, review));
  ASSIGN_OR_RETURN(const Rows unkept,
                   sql.Query("SELECT 1 FROM unkept WHERE review = $1", {review}));
  if (!unkept.empty()) return whole;
  const v1::Review brief = InBrief(whole);
  RETURN_IF_ERROR(
      sql.Execute("UPDATE reviews SET brief = $1 WHERE created = $2", {Bytes(brief), review}));
  RETURN_IF_ERROR(sql.Execute("DELETE FROM listing WHERE review = $1", {review}));
  std::set<std::string> rules = {""};
  for (const v1::Finding& finding : brief.findings()) rules.insert(finding.rule_id());
  for (const std::string& rule : rules) {
    RETURN_IF_ERROR(sql.Execute("INSERT INTO listing VALUES ($1, $2, $3, $4, $5, $6)",
                                {review, rule, int64_t{brief.verdict()}, int64_t{brief.resolved()},
                                 brief.task_name(), brief.author()}));
  }
  return whole;
}

absl::StatusOr<std::vector<v1::Review>> Store::List(const v1::ReviewFilter& filter, int limit) {
  Parameters parameters = {limit, filter.rule_id()};
  std::string conditions = "rule = $2";
  const auto require = [&](std::string_view test, Parameter value) {
    parameters.push_back(std::move(value));
    conditions += fmt::format(" AND {} ${}", test, parameters.size());
  };
  if (filter.verdict() != v1::VERDICT_UNSPECIFIED) require("verdict =", int64_t{filter.verdict()});
  if (filter.has_resolved()) require("resolved =", int64_t{filter.resolved()});
  if (!filter.task_name().empty()) require("task =", filter.task_name());
  if (!filter.author().empty()) require("author =", filter.author());
  if (filter.has_since()) require("review >=", MicrosecondsOf(filter.since()));
  if (filter.has_until()) require("review <", MicrosecondsOf(filter.until()));

  return database_.Read([&](Connection& sql) -> absl::StatusOr<std::vector<v1::Review>> {
    // Subqueries, so that no planner is tempted to read the whole of `reviews` for a join.
    const std::string query = fmt::format(
        "SELECT page.review, (SELECT id FROM reviews WHERE created = page.review), "
        "(SELECT brief FROM reviews WHERE created = page.review), {} "
        "FROM (SELECT review FROM listing WHERE {} ORDER BY review DESC LIMIT $1) page "
        "LEFT JOIN jobs ON jobs.review = page.review ORDER BY page.review DESC",
        StateColumn(sql.dialect()), conditions);
    ASSIGN_OR_RETURN(const Rows rows, sql.Query(query, parameters));
    std::vector<v1::Review> reviews;
    for (const Row& row : rows) {
      reviews.push_back(ReadBrief(sql, row));
      reviews.back().set_state(static_cast<v1::ReviewState>(Integer(row[3])));
    }
    return reviews;
  });
}

}  // namespace scrutineer::store
