#pragma once

#include <optional>

#include "scrutineer/v1/evidence.pb.h"
#include "scrutineer/v1/submission.pb.h"

namespace scrutineer::intake {

// Makes a submission ready for the stages, or says why it is INVALID and leaves it as it was.
// It applies CheckBundle, and replaces an entry file that is a model's tool call or Markdown with
// the Python inside, under a name that ends in ".py". The code itself is never changed.
// Applying it twice is the same as once.
std::optional<v1::Failure> Unwrap(v1::Submission& submission);

}  // namespace scrutineer::intake
