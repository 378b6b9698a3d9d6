#pragma once

#include <filesystem>

#include "support/status.h"

// Clang trusts a precompiled header, and takes damage in it for an error in the source or crashes.
// So each has its checksum beside it. `base` is the sealed header that it was built on, or empty.
namespace scrutineer::native {

absl::Status Seal(const std::filesystem::path& header, const std::filesystem::path& base);

// Reads all of the header only when it has changed since the last call. Thread-safe.
bool IsSealed(const std::filesystem::path& header, const std::filesystem::path& base);

}  // namespace scrutineer::native
