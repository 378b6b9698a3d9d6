#pragma once

#include <string>
#include <vector>

#include "dynamic/device/device.h"
#include "dynamic/execution/arena_plan.h"
#include "scrutineer/v1/task.pb.h"

// What the requests to both runners are made from.
namespace scrutineer::dynamic {

protocol::Open OpenRequest(const v1::Task& task, const v1::TaskCase& size, bool on_gpu);
protocol::Load LoadRequest(const v1::Submission& submission, bool review_has_gpu);
protocol::Attach AttachRequest(const TaskFacts& facts, const ArenaPlan& plan,
                               const SharedMemory& arena, uint64_t heap_offset);
std::vector<protocol::Call> CallsOf(const ArenaPlan& plan, const std::vector<std::string>& trees,
                                    uint64_t input_shift);

// Seeds both runners before a call. It is public, and tells nothing about the draw.
uint64_t CallSeedOf(uint64_t draw);

}  // namespace scrutineer::dynamic
