#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/status.h"

namespace scrutineer::intake {

// By PyTorch's name for each type that a definition may use, its name in a safetensors file.
const std::vector<std::pair<std::string, std::string>>& TensorTypes();

// Where a tensor's bytes start in a safetensors file. It must have that type and shape.
absl::StatusOr<uint64_t> FindTensor(std::string_view file, const std::string& key,
                                    const std::string& dtype, const std::vector<int64_t>& shape);

}  // namespace scrutineer::intake
