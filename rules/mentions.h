#pragma once

#include <string>
#include <vector>

#include "rules/rule_set.h"

namespace scrutineer::rules {

// A name in a rule set that was not found.
struct Doubt {
  Mention mention;
  // Otherwise this host cannot tell: a library that is not installed, or a task that is a file.
  bool is_mistake = false;
  std::string message;
};

// Looks up the calls and libraries that a set names in the installed Python and headers, and its
// tasks among `tasks`. It imports those libraries, which takes seconds. In the order of the file.
absl::StatusOr<std::vector<Doubt>> LookUpMentions(const RuleSet& set,
                                                  const std::vector<std::string>& tasks);

}  // namespace scrutineer::rules
