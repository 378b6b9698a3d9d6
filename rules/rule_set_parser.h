#pragma once

#include <span>
#include <string_view>

#include "rules/rule_set.h"

namespace scrutineer::rules {

// The set as written, before it inherits anything and without its hash. It may extend one of
// `bases`, and extends the first if it names none.
absl::StatusOr<RuleSet> ParseOwnSettings(std::string_view text, std::string_view origin,
                                         std::span<const RuleSet> bases);

}  // namespace scrutineer::rules
