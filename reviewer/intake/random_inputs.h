#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace scrutineer::intake {

// SOL-ExecBench chooses the distribution of a random floating-point input by its name. This gives
// the runner's word for that distribution.
std::string DistributionByName(const std::string& name, const std::string& description,
                               const std::vector<int64_t>& shape);

}  // namespace scrutineer::intake
