#include "dynamic/probes/watching.h"

#include <fmt/format.h>

#include "dynamic/diagnosis/diagnosis.h"

namespace scrutineer::dynamic {

absl::StatusOr<ProbeOutcome> ExplainFailedWatch(Env& env, const Trial& trial) {
  Round unwatched = trial.call;
  unwatched.watch = Watch::kNothing;
  RETURN_IF_ERROR(Test(env, unwatched).status());
  return Thwarted(fmt::format("While its operators were watched, {}.", DescribeFailure(trial)));
}

}  // namespace scrutineer::dynamic
