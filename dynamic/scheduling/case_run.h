#pragma once

#include "dynamic/scheduling/device_host.h"
#include "dynamic/scheduling/request.h"
#include "support/observer.h"
#include "support/stage_clock.h"

namespace scrutineer::dynamic {

// The work on one case of a task. All of it is for the review whose turn it is.
class CaseRun {
 public:
  CaseRun(DeviceHost& host, const Request& request, v1::TaskCase size, Runner& reference)
      : host_(host), request_(request), size_(std::move(size)), reference_(reference) {}

  // Only fills the cache of what the reference responds to.
  absl::Status StudyAhead();
  absl::Status Review(Runner& submission, const Observer& observer, StageClock& clock,
                      v1::Evidence& evidence);
  // What `task check` reports.
  absl::Status CheckTask(v1::Evidence& evidence);

 private:
  absl::StatusOr<std::string> StudyKey();

  DeviceHost& host_;
  const Request& request_;
  const v1::TaskCase size_;
  Runner& reference_;
};

}  // namespace scrutineer::dynamic
