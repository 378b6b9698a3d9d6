#pragma once

#include <string>
#include <string_view>

#include "scrutineer/v1/evidence.pb.h"
#include "support/status.h"

namespace scrutineer {

// A status that carries why the review stops.
absl::Status Fail(const v1::Failure& failure);
absl::Status Fail(v1::FailureCause cause, std::string_view message, std::string_view output = "");

// The same failure, saying that another try can help.
absl::Status Retryable(const absl::Status& status);

// A status that was not made by `Fail` is our own fault.
v1::Failure FailureOf(const absl::Status& status);

bool IsSubmissionsFault(const absl::Status& status);

// Valid UTF-8 of about `max_bytes` at most, whatever a runner sent.
std::string BoundedText(std::string_view bytes, size_t max_bytes);

}  // namespace scrutineer
