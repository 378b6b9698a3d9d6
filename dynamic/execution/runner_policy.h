#pragma once

#include "dynamic/device/device.h"
#include "dynamic/execution/options.h"
#include "sandbox/policy.h"
#include "sandbox/toolchain.h"

namespace scrutineer::dynamic {

// What a runner is given. Without `device_access` it can compile for the device, and not use it.
// `headers` is the folder of precompiled headers, if there is one.
sandbox::Policy RunnerPolicy(const Options& options, const sandbox::Toolchain& toolchain,
                             const Device& device, bool device_access,
                             const std::filesystem::path& headers);

}  // namespace scrutineer::dynamic
