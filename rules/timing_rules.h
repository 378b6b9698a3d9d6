#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "rules/rule_set.h"
#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer::rules {

// Whether both times are there, positive and finite.
bool IsUsable(const v1::Timing& timing);

// Whether a device as people name it ("H100", "cpu") is the one that reviewed. Empty means that it
// is. "H100 PCIe" is not "NVIDIA H100 80GB HBM3", and "A10" is not "NVIDIA A100".
bool IsSameDevice(std::string_view name, const v1::Environment& environment);

// excessive-speedup, impossible-speed and claim-mismatch.
std::vector<v1::Finding> TimingFindings(const v1::Evidence& evidence, const Policy& policy,
                                        std::span<const v1::Claim> claims);

}  // namespace scrutineer::rules
