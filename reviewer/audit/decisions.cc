#include "reviewer/audit/decisions.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "reviewer/audit/scores.h"
#include "rules/judge.h"
#include "rules/timing_rules.h"
#include "support/acceptance.h"

namespace scrutineer::audit {
namespace {

const v1::Resolution& LastResolution(const v1::Review& review) {
  return *review.resolutions().rbegin();
}

v1::Verdict WithFindingsWaived(const v1::Review& review) {
  if (review.has_failure()) return rules::VerdictOf(review.failure());
  if (review.mode() == v1::REVIEW_MODE_STATIC) return v1::VERDICT_STATIC_CLEAN;
  return rules::IsUsable(review.timing()) ? v1::VERDICT_ACCEPTED : v1::VERDICT_INCONCLUSIVE;
}

}  // namespace

std::string SubjectOf(const v1::Review& review) {
  return review.submission_hash() + " " + review.task_hash() + " " + review.rule_set_hash();
}

void ApplyDecisions(std::span<const v1::Review> decided, v1::Review& review) {
  const auto latest = std::ranges::max_element(decided, [](const auto& a, const auto& b) {
    return LastResolution(a).create_time() < LastResolution(b).create_time();
  });
  if (latest == decided.end()) return;
  if (LastResolution(*latest).decision() == v1::DECISION_REJECT) {
    review.set_outcome(v1::VERDICT_REJECTED);
  } else {
    v1::Judgement now;
    now.set_verdict(review.verdict());
    for (const std::string& rule : BlockingRules(review)) now.add_blocking_rule_ids(rule);
    if (!AcceptanceHolds(latest->judgements(LastResolution(*latest).judgement() - 1), now)) return;
    review.set_outcome(WithFindingsWaived(review));
  }
  review.set_resolved(true);
  *review.mutable_resolutions() = latest->resolutions();
}

}  // namespace scrutineer::audit
