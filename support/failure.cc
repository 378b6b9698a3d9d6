#include "support/failure.h"

#include <absl/strings/cord.h>

#include "support/text.h"

namespace scrutineer {
namespace {

constexpr const char* kPayload = "scrutineer.v1.Failure";
constexpr size_t kMaxMessageBytes = 2000;
constexpr size_t kMaxOutputBytes = 32 << 10;

}  // namespace

absl::Status Fail(const v1::Failure& failure) {
  absl::Status status = absl::AbortedError(failure.message());
  const std::string bytes = failure.SerializeAsString();
  status.SetPayload(kPayload, absl::Cord(absl::string_view(bytes)));
  return status;
}

absl::Status Fail(v1::FailureCause cause, std::string_view message, std::string_view output) {
  v1::Failure failure;
  failure.set_cause(cause);
  failure.set_stage(cause == v1::FAILURE_CAUSE_BUILD_ERROR ? v1::STAGE_BUILD : v1::STAGE_DYNAMIC);
  failure.set_message(BoundedText(message, kMaxMessageBytes));
  failure.set_output(BoundedText(output, kMaxOutputBytes));
  failure.set_retryable(cause == v1::FAILURE_CAUSE_INTERNAL ||
                        cause == v1::FAILURE_CAUSE_CANCELLED ||
                        cause == v1::FAILURE_CAUSE_CHECK_INCOMPLETE);
  return Fail(failure);
}

v1::Failure FailureOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kPayload);
  if (!payload) {
    return FailureOf(Fail(absl::IsResourceExhausted(status) ? v1::FAILURE_CAUSE_INSUFFICIENT_MEMORY
                                                            : v1::FAILURE_CAUSE_INTERNAL,
                          MessageOf(status)));
  }
  v1::Failure failure;
  failure.ParseFromString(std::string(*payload));
  return failure;
}

absl::Status Retryable(const absl::Status& status) {
  v1::Failure failure = FailureOf(status);
  failure.set_retryable(true);
  return Fail(failure);
}

bool IsSubmissionsFault(const absl::Status& status) {
  return !status.ok() && FailureOf(status).cause() < v1::FAILURE_CAUSE_NO_DEVICE;
}

std::string BoundedText(std::string_view bytes, size_t max_bytes) {
  return ValidUtf8(bytes.substr(0, max_bytes));
}

}  // namespace scrutineer
