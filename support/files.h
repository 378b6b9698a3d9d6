#pragma once

#include <cstddef>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>

#include "support/status.h"

namespace scrutineer {

// Fails with OutOfRange, without reading on, once the file is longer than `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path,
                                     size_t max_bytes = std::numeric_limits<size_t>::max());

// Makes the folders above it. Readers see the old contents or the new, never a part.
absl::Status WriteFile(const std::filesystem::path& path, std::string_view content);

// A private folder that is removed, with its contents, by the destructor.
class TemporaryFolder {
 public:
  static absl::StatusOr<TemporaryFolder> Create(
      const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  TemporaryFolder(TemporaryFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  TemporaryFolder& operator=(TemporaryFolder&& other) noexcept {
    std::swap(path_, other.path_);
    return *this;
  }
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  explicit TemporaryFolder(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
};

}  // namespace scrutineer
