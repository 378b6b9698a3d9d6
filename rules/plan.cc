#include "rules/plan.h"

#include <cmath>

namespace scrutineer::rules {

v1::Plan PlanFor(const RuleSet& set, const v1::Task* task) {
  const Policy policy = PolicyFor(set, task);
  const v1::Action mildest_block = policy.raise_notes == true ? v1::ACTION_NOTE : v1::ACTION_FLAG;
  v1::Plan plan;
  for (const auto& [rule, action] : policy.actions) {
    if (action < mildest_block) plan.add_tolerated_rules(rule);
  }
  const double threshold = policy.thresholds.at("excessive-speedup");
  if (std::isfinite(threshold)) plan.set_deeper_above_speedup(threshold);
  return plan;
}

}  // namespace scrutineer::rules
