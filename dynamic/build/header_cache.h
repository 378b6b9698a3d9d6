#pragma once

#include <filesystem>
#include <map>
#include <stop_token>
#include <string>

#include "sandbox/toolchain.h"

namespace scrutineer::dynamic {

// PyTorch's headers, precompiled. Sandboxes see the folder read-only. Only the supervisor writes
// there, from installed headers and listed flags, so no submission can poison it. Thread-safe, and
// safe to share between processes.
class HeaderCache {
 public:
  // `environment` is what the compiler gets in a sandbox.
  HeaderCache(const std::filesystem::path& parent, const sandbox::Toolchain& toolchain,
              std::map<std::string, std::string> environment);

  // Named for the compiler and the headers. Empty if it cannot be made.
  const std::filesystem::path& folder() const { return folder_; }

  // Makes the header of that recipe unless it is there, and drops the oldest if there are many.
  absl::Status Provide(const std::string& recipe_name, const std::stop_token& stop) const;

 private:
  const sandbox::Toolchain& toolchain_;
  std::map<std::string, std::string> environment_;
  std::filesystem::path folder_;
};

}  // namespace scrutineer::dynamic
