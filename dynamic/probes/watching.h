#pragma once

#include "dynamic/probes/probe.h"

namespace scrutineer::dynamic {

// Whether a watched round came out as an ordinary one must.
inline bool SurvivedWatching(const Trial& trial) {
  return trial.outcome == Outcome::kRight || (!trial.Failed() && !trial.call.changes.empty());
}

// For one that did not. If the same call is wrong unwatched too, that is diagnosed as usual.
absl::StatusOr<ProbeOutcome> ExplainFailedWatch(Env& env, const Trial& trial);

}  // namespace scrutineer::dynamic
