#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <stop_token>

#include "support/descriptor.h"

// For folders that several processes keep things in.
namespace scrutineer {

// Held until the descriptor is closed. Makes the file and the folders above it.
absl::StatusOr<Descriptor> Lock(const std::filesystem::path& path,
                                const std::stop_token& stop = {});

// Keeps the entries written last, as far as their costs fit in `budget`, and those that cost
// nothing.
void DropOldest(const std::filesystem::path& folder, uint64_t budget,
                const std::function<uint64_t(const std::filesystem::path&)>& cost);

}  // namespace scrutineer
