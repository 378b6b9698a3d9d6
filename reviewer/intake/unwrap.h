#pragma once

#include <optional>

#include "scrutineer/v1/evidence.pb.h"
#include "scrutineer/v1/submission.pb.h"
#include "support/status.h"

namespace scrutineer::intake {

// Makes a submission ready for the stages, or says why it is INVALID and leaves it as it was.
// It applies CheckBundle, and replaces an entry file that is a model's tool call or Markdown with
// the Python inside, under a name that ends in ".py". The code itself is never changed.
// Applying it twice is the same as once.
std::optional<v1::Failure> Unwrap(v1::Submission& submission);

// How a refusal at intake is reported: OVER_LIMIT for OutOfRange, else MALFORMED.
v1::Failure IntakeFailure(const absl::Status& status);

}  // namespace scrutineer::intake
