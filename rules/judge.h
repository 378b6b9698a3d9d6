#pragma once

#include <optional>
#include <span>
#include <vector>

#include "rules/rule_set.h"
#include "scrutineer/v1/review.pb.h"

namespace scrutineer::rules {

struct Judgement {
  v1::Verdict verdict = v1::VERDICT_INCONCLUSIVE;
  // With their actions, the gravest first.
  std::vector<v1::Finding> findings;
  // Always set for INVALID and INCONCLUSIVE, and beside a blocking finding if the review stopped.
  std::optional<v1::Failure> failure;

  // Replaces the review's verdict, findings and failure.
  void WriteTo(v1::Review& review) const;
};

// Decides what the evidence of all stages, merged, costs under a rule set. Pure and thread-safe.
// `task` may be null, and only its name and thresholds are read, so stored evidence can be judged
// again without the task's files.
Judgement Judge(const v1::Evidence& evidence, const RuleSet& set, const v1::Task* task,
                std::span<const v1::Claim> claims, v1::ReviewMode mode);

// Whether the finding, once judged, flags or rejects.
inline bool Blocks(const v1::Finding& finding) {
  return finding.action() == v1::ACTION_FLAG || finding.action() == v1::ACTION_REJECT;
}

// INVALID or INCONCLUSIVE, by whose fault it is.
v1::Verdict VerdictOf(const v1::Failure& failure);

}  // namespace scrutineer::rules
