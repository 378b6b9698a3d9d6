#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/status.h"

namespace scrutineer::dynamic {

// The device files that CUDA needs for the GPU at that PCI address, without any other GPU's.
absl::StatusOr<std::vector<std::filesystem::path>> FindGpuNodes(
    const std::string& bus_id, const std::filesystem::path& root = "/");

}  // namespace scrutineer::dynamic
