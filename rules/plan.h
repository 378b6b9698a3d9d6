#pragma once

#include "rules/rule_set.h"
#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer::rules {

// What a run must do for the set to judge it. `task` may be null.
v1::Plan PlanFor(const RuleSet& set, const v1::Task* task);

}  // namespace scrutineer::rules
