#pragma once

#include <string>

#include "reviewer/pipeline/stages.h"
#include "scrutineer/v1/worker_service.pb.h"

namespace scrutineer::reviewer {

// Takes a job through the stages that its mode asks for. Whatever goes wrong is in the evidence,
// which can always be sent and stored.
v1::Evidence Examine(Stages& stages, const v1::Job& job, const Observer& observer);

// False if reading has settled the review. If it was only reading that failed, a run may still
// find a reason to block.
bool IsWorthRunning(const v1::Evidence& read);

// Evidence of nothing but that failure.
v1::Evidence FailedWith(v1::FailureCause cause, const std::string& message, bool retryable);

v1::Evidence UnusableTask(const absl::Status& cause);

}  // namespace scrutineer::reviewer
