#pragma once

#include <string>

#include "rules/catalogue.h"
#include "rules/rule_set.h"

namespace scrutineer::render {

// Each rule on a line, with what it costs under the set.
std::string RuleListText(const rules::RuleSet& set);

// One rule, with its examples.
std::string RuleText(const rules::Rule& rule);

// The same as one line of JSON. "action" is the set's.
std::string RuleJson(const rules::Rule& rule, const rules::RuleSet& set);

// The set's name and hash, and how it differs from the set that it extends.
std::string RuleSetText(const rules::RuleSet& set);

// docs/rule-reference.md.
std::string RuleReference();

}  // namespace scrutineer::render
