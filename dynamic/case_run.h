#pragma once

#include <memory>
#include <string>

#include "dynamic/station.h"
#include "support/stage_clock.h"

namespace scrutineer::dynamic {

// The parts of a review of one case of a task. All are for the review whose turn it is.

struct Runners {
  Runner& reference;
  Runner& submission;
};

struct StudiedCase {
  v1::TaskCase size;
  std::unique_ptr<Reference> reference;
  Sensitivity sensitivity;
};

// All that can be done before the submission is built. Only on a GPU does it touch the submission's
// runner, which it may leave with processes forked ahead.
absl::StatusOr<StudiedCase> StudyCase(Station& station, const Request& request,
                                      const std::string& task_hash, const v1::TaskCase& size,
                                      const Runners& runners);

absl::Status ProbeCase(Device& device, const Request& request, StudiedCase studied,
                       Runner& submission, const Observer& observer, StageClock& clock,
                       v1::Evidence& evidence);

// What `task check` reports of a case.
absl::Status CheckCase(Device& device, const v1::Task& task, const v1::TaskCase& size,
                       Runner& runner, v1::Evidence& evidence);

}  // namespace scrutineer::dynamic
