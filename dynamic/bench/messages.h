#pragma once

#include <string>

#include "dynamic/bench/arena_plan.h"
#include "dynamic/bench/channel.h"
#include "dynamic/device/device.h"
#include "scrutineer/v1/task.pb.h"

namespace scrutineer::dynamic {

// Requests that several parts of the supervisor send (runner/problem.py, runner/role.py).
Json OpenRequest(const v1::Task& task, const v1::TaskCase& size, bool on_gpu);
Json LoadRequest(const v1::Submission& submission, bool review_has_gpu);
Json AttachRequest(const ArenaPlan& plan, const SharedMemory& arena, uint64_t heap_offset);

}  // namespace scrutineer::dynamic
