#pragma once

#include <optional>

#include "reviewer/store/records.h"
#include "rules/rule_set.h"
#include "scrutineer/v1/worker_service.pb.h"

namespace scrutineer::reviewer {

// Never reads a file.
absl::StatusOr<rules::RuleSet> RuleSetOf(const v1::RuleSetChoice& choice);
v1::RuleSetChoice ChoiceOf(const rules::RuleSet& set);

// The subject's task with the set's tolerances.
std::optional<v1::Task> TaskAsRun(const store::Subject& subject, const rules::RuleSet& set);

// Without a lease.
absl::StatusOr<v1::Job> MakeJob(const store::Subject& subject, const store::Order& order,
                                v1::Submission submission);

// Applies the order's rule set to the evidence of a run.
absl::StatusOr<store::Assessment> Assess(const store::Subject& subject, const store::Order& order,
                                         v1::Evidence evidence);

}  // namespace scrutineer::reviewer
