#pragma once

#include <vector>

#include "dynamic/device/device.h"
#include "dynamic/task/task_facts.h"

namespace scrutineer::dynamic {

// A tensor in an arena, at the supervisor's address for it.
struct TensorView {
  uint64_t address = 0;
  Layout layout;
};
using Outputs = std::vector<TensorView>;

// Element by element, with the profile's tolerance. `expected` is contiguous. Tensors of different
// shapes differ in every element, by as much as the expected ones are large.
absl::StatusOr<Difference> CompareTensors(Device& device, const v1::TaskProfile& profile,
                                          const TensorView& actual, const TensorView& expected);

}  // namespace scrutineer::dynamic
