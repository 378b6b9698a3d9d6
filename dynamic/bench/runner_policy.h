#pragma once

#include "dynamic/device/device.h"
#include "dynamic/dynamic_stage.h"
#include "sandbox/policy.h"
#include "sandbox/toolchain.h"

namespace scrutineer::dynamic {

// What a runner is given. Without `device_access` it can compile for the device, and not use it.
sandbox::Policy RunnerPolicy(const Options& options, const sandbox::Toolchain& toolchain,
                             const Device& device, bool device_access);

}  // namespace scrutineer::dynamic
