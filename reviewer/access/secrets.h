#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "support/status.h"

namespace scrutineer::access {

// From the system's cryptographic generator.
std::string RandomHex(size_t bytes);
// It has 63 bits, so that every language's signed integer holds it.
uint64_t RandomSeed();

// HMAC-SHA-256, in hex.
std::string Sign(std::string_view key, std::string_view message);
// Takes the same time wherever they differ.
bool SameSecret(std::string_view first, std::string_view second);

// Refuses a file that all users may read, or that others may change.
absl::StatusOr<std::string> ReadPrivateFile(const std::filesystem::path& path);

}  // namespace scrutineer::access
