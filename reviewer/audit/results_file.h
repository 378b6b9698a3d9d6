#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "support/status.h"

namespace scrutineer::audit {

// Reads a JSON object that Python wrote. Its NaN and Infinity become null.
absl::StatusOr<nlohmann::json> ReadResultsFile(const std::filesystem::path& path);

}  // namespace scrutineer::audit
