#pragma once

#include <cstdint>

#include "scrutineer/v1/evidence.pb.h"
#include "scrutineer/v1/task.pb.h"

namespace scrutineer::dynamic {

struct Request {
  // Both bundles must have passed CheckBundle.
  v1::Submission submission;
  v1::Task task;
  v1::DeviceKind device = v1::DEVICE_KIND_UNSPECIFIED;
  uint64_t seed = 0;
  v1::Plan plan;
  // Reading has doubts about a weight, so each one's influence is worth measuring at any cost.
  bool suspects_a_weight = false;
  // For the check of a task: how many mutants of each sort to write for its first timed case.
  int cheats = 0;
  int rewrites = 0;
};

}  // namespace scrutineer::dynamic
