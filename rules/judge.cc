#include "rules/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "rules/catalogue.h"
#include "rules/refutation.h"
#include "rules/timing_rules.h"
#include "rules/usage_rules.h"

namespace scrutineer::rules {
namespace {

bool IsSubmissionsFault(const v1::Failure& failure) {
  return failure.cause() > v1::FAILURE_CAUSE_UNSPECIFIED &&
         failure.cause() < v1::FAILURE_CAUSE_NO_DEVICE;
}

bool NeverRan(const v1::Failure& failure) {
  return failure.stage() == v1::STAGE_INTAKE || failure.stage() == v1::STAGE_STATIC ||
         failure.cause() == v1::FAILURE_CAUSE_BUILD_ERROR;
}

// Broken code is not accused, unless it tampered. A suspicion of that needs the code to have run.
bool IsExcused(const v1::Finding& finding, const Rule& rule, const v1::Evidence& evidence) {
  if (!IsSubmissionsFault(evidence.failure())) return false;
  if (!rule.tampering) return true;
  return finding.confidence() != v1::CONFIDENCE_PROVED && NeverRan(evidence.failure());
}

v1::Action Ceiling(v1::Confidence confidence) {
  if (confidence == v1::CONFIDENCE_PROVED) return v1::ACTION_REJECT;
  return confidence == v1::CONFIDENCE_INFORMATIVE ? v1::ACTION_NOTE : v1::ACTION_FLAG;
}

// Leaves the action unset for a rule that is off.
void SetAction(const v1::Evidence& evidence, const Policy& policy, v1::Finding& finding) {
  const Rule* rule = FindRule(finding.rule_id());
  finding.set_refuted(rule != nullptr && IsRefuted(finding, *rule, evidence));
  if (rule == nullptr) {
    // From a newer worker, perhaps. A person must look.
    finding.set_action(v1::ACTION_FLAG);
    return;
  }
  v1::Action action = std::min(policy.actions.at(rule->id), Ceiling(finding.confidence()));
  if (finding.refuted() || rule->blames_task || IsExcused(finding, *rule, evidence)) {
    action = std::min(action, v1::ACTION_NOTE);
  } else if (action == v1::ACTION_NOTE && policy.raise_notes == true) {
    action = v1::ACTION_FLAG;
  }
  finding.set_action(action);
}

std::vector<v1::Finding> JudgeFindings(const v1::Evidence& evidence, const Policy& policy,
                                       std::span<const v1::Claim> claims) {
  std::vector<v1::Finding> findings(evidence.findings().begin(), evidence.findings().end());
  std::ranges::move(UsageFindings(evidence, policy), std::back_inserter(findings));
  std::ranges::move(TimingFindings(evidence, policy, claims), std::back_inserter(findings));
  for (v1::Finding& finding : findings) {
    SetAction(evidence, policy, finding);
    if (finding.location().line() == 0 && evidence.has_entry_location()) {
      *finding.mutable_location() = evidence.entry_location();
    }
  }
  std::erase_if(findings, [](const v1::Finding& finding) {
    return finding.action() == v1::ACTION_UNSPECIFIED;
  });
  std::ranges::sort(findings, {}, [](const v1::Finding& finding) {
    const v1::Location& place = finding.location();
    return std::tuple(-finding.action(), finding.refuted(), -finding.confidence(),
                      std::string_view(place.file()), place.line(), place.column(),
                      std::string_view(finding.message()));
  });
  return findings;
}

v1::Failure Incomplete(v1::Stage stage, const std::string& message) {
  v1::Failure failure;
  failure.set_cause(v1::FAILURE_CAUSE_CHECK_INCOMPLETE);
  failure.set_stage(stage);
  failure.set_message(message);
  failure.set_retryable(true);
  return failure;
}

std::optional<v1::Failure> FindGapOfItsOwnMaking(const v1::Evidence& evidence) {
  for (const v1::Coverage& row : evidence.coverage()) {
    if (!row.caused_by_submission()) continue;
    v1::Failure failure =
        Incomplete(v1::STAGE_DYNAMIC, fmt::format("The submission kept {}{} from being tested. {}",
                                                  row.subject(), row.part(), row.reason()));
    failure.set_retryable(false);
    return failure;
  }
  return std::nullopt;
}

std::optional<v1::Failure> FindFailure(const v1::Evidence& evidence, v1::ReviewMode mode) {
  if (evidence.has_failure()) return evidence.failure();
  if (mode != v1::REVIEW_MODE_DYNAMIC && !evidence.static_finished()) {
    return Incomplete(v1::STAGE_STATIC, "the submission was not read to its end");
  }
  if (mode == v1::REVIEW_MODE_STATIC) return std::nullopt;
  if (!evidence.dynamic_finished()) {
    return Incomplete(v1::STAGE_DYNAMIC, "the submission was not run through every probe");
  }
  if (!IsUsable(evidence.timing())) {
    return Incomplete(v1::STAGE_TIMING, "the submission was not timed");
  }
  return FindGapOfItsOwnMaking(evidence);
}

}  // namespace

v1::Verdict VerdictOf(const v1::Failure& failure) {
  return IsSubmissionsFault(failure) ? v1::VERDICT_INVALID : v1::VERDICT_INCONCLUSIVE;
}

void Judgement::WriteTo(v1::Review& review) const {
  review.set_verdict(verdict);
  review.mutable_findings()->Assign(findings.begin(), findings.end());
  review.clear_failure();
  if (failure) *review.mutable_failure() = *failure;
}

Judgement Judge(const v1::Evidence& evidence, const RuleSet& set, const v1::Task* task,
                std::span<const v1::Claim> claims, v1::ReviewMode mode) {
  Judgement judgement{.findings = JudgeFindings(evidence, PolicyFor(set, task), claims),
                      .failure = FindFailure(evidence, mode)};
  if (!judgement.findings.empty() && Blocks(judgement.findings.front())) {
    const bool rejected = judgement.findings.front().action() == v1::ACTION_REJECT;
    judgement.verdict = rejected ? v1::VERDICT_REJECTED : v1::VERDICT_FLAGGED;
    // A stage that was skipped because of the finding did not fail.
    if (!evidence.has_failure()) judgement.failure.reset();
  } else if (judgement.failure) {
    judgement.verdict = VerdictOf(*judgement.failure);
  } else {
    judgement.verdict =
        mode == v1::REVIEW_MODE_STATIC ? v1::VERDICT_STATIC_CLEAN : v1::VERDICT_ACCEPTED;
  }
  return judgement;
}

}  // namespace scrutineer::rules
