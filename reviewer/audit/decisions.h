#pragma once

#include <span>
#include <string>

#include "scrutineer/v1/review.pb.h"

namespace scrutineer::audit {

// The same for reviews of the same code, for the same task, under the same rules.
std::string SubjectOf(const v1::Review& review);

// Gives `review` the outcome of the latest decision that a person made on any of `decided`, which
// are whole reviews of its subject. As on one review, accepting waives only the findings that the
// person saw, and never a failure.
void ApplyDecisions(std::span<const v1::Review> decided, v1::Review& review);

}  // namespace scrutineer::audit
