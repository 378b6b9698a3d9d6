#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dynamic/runner/protocol.h"
#include "scrutineer/v1/evidence.pb.h"
#include "scrutineer/v1/submission.pb.h"

namespace scrutineer::dynamic {

// What a CUPTI trace of one call shows (runner/device_trace.py).
struct KernelTrace {
  // By name, the longest first.
  std::vector<v1::KernelActivity> kernels;
  // A kernel that the caller's stream did not wait for.
  std::optional<std::string> unjoined;
};

// Nothing if the trace lacks the two kernels that bracket the call, as when CUPTI is unavailable.
std::optional<KernelTrace> ReadKernelTrace(const protocol::GpuTrace& trace,
                                           const v1::Submission& submission);

}  // namespace scrutineer::dynamic
