#include "reviewer/pipeline/assess.h"

#include <set>

#include "rules/catalogue.h"
#include "rules/judge.h"
#include "rules/plan.h"
#include "support/bundle.h"
#include "support/profile.h"

namespace scrutineer::reviewer {
namespace {

v1::Verdict VerdictWithoutFindings(v1::Evidence evidence, v1::ReviewMode mode) {
  evidence.clear_findings();
  rules::RuleSet nothing;
  nothing.policy.thresholds = rules::BuiltInRuleSets().front().policy.thresholds;
  for (const rules::Rule& rule : rules::Catalogue()) {
    nothing.policy.actions[rule.id] = v1::ACTION_UNSPECIFIED;
  }
  return rules::Judge(evidence, nothing, nullptr, {}, mode).verdict;
}

v1::Judgement Summarise(const v1::Review& judged, const store::Order& order) {
  v1::Judgement summary;
  summary.set_verdict(judged.verdict());
  std::set<std::string> blocking;
  for (const v1::Finding& finding : judged.findings()) {
    if (rules::Blocks(finding)) blocking.insert(finding.rule_id());
  }
  summary.mutable_blocking_rule_ids()->Assign(blocking.begin(), blocking.end());
  summary.set_rule_set_name(judged.rule_set_name());
  summary.set_rule_set_hash(judged.rule_set_hash());
  summary.set_requester(order.requester);
  summary.set_ran(true);
  return summary;
}

}  // namespace

absl::StatusOr<rules::RuleSet> RuleSetOf(const v1::RuleSetChoice& choice) {
  return choice.has_toml() ? rules::ParseRuleSet(choice.toml())
                           : rules::BuiltInRuleSet(choice.name());
}

v1::RuleSetChoice ChoiceOf(const rules::RuleSet& set) {
  v1::RuleSetChoice choice;
  if (rules::BuiltInRuleSet(set.name).ok()) {
    choice.set_name(set.name);
  } else {
    choice.set_toml(set.text);
  }
  return choice;
}

std::optional<v1::Task> TaskAsRun(const store::Subject& subject, const rules::RuleSet& set) {
  std::optional<v1::Task> task = subject.task;
  if (task) rules::ApplyTolerances(set, *task);
  return task;
}

absl::StatusOr<v1::Job> MakeJob(const store::Subject& subject, const store::Order& order,
                                v1::Submission submission) {
  ASSIGN_OR_RETURN(const rules::RuleSet set, RuleSetOf(order.rules));
  v1::Job job;
  *job.mutable_submission() = std::move(submission);
  if (std::optional<v1::Task> task = TaskAsRun(subject, set))
    *job.mutable_task() = *std::move(task);
  job.set_mode(subject.request.mode());
  job.set_device(subject.device);
  job.set_seed(order.seed);
  *job.mutable_plan() = rules::PlanFor(set, job.has_task() ? &job.task() : nullptr);
  return job;
}

absl::StatusOr<store::Assessment> Assess(const store::Subject& subject, const store::Order& order,
                                         v1::Evidence evidence) {
  ASSIGN_OR_RETURN(const rules::RuleSet set, RuleSetOf(order.rules));
  const std::optional<v1::Task> task = TaskAsRun(subject, set);
  const v1::ReviewMode mode = subject.request.mode();
  const std::vector<v1::Claim> claims(subject.request.claims().begin(),
                                      subject.request.claims().end());

  store::Assessment assessment{.order = order, .waived = VerdictWithoutFindings(evidence, mode)};
  v1::Review& judged = assessment.judged;
  rules::Judge(evidence, set, task ? &*task : nullptr, claims, mode).WriteTo(judged);
  judged.set_rule_set_name(set.name);
  judged.set_rule_set_hash(set.hash);
  if (mode != v1::REVIEW_MODE_STATIC) judged.set_seed(order.seed);
  if (task) {
    judged.set_task_hash(HashTask(*task));

    *judged.mutable_profile() = WithDefaults(task->profile());
  }
  assessment.summary = Summarise(judged, order);
  assessment.evidence = std::move(evidence);
  return assessment;
}

}  // namespace scrutineer::reviewer
