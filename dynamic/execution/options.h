#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace scrutineer::dynamic {

// The operator's choices. None of them comes from a request.
struct Options {
  // Runs without bubblewrap, because the host is isolated by other means.
  bool declared_isolated = false;
  // Shown read-only to both runners, and set in their environment.
  std::vector<std::filesystem::path> mounts;
  std::map<std::string, std::string> variables;
  // The CUDA ordinal of the GPU to use.
  int gpu = 0;
  // For importing the submission, and for constructing it. Either may compile it.
  std::chrono::seconds build_timeout{600};
  // For one call. It starts again while a compiler runs, up to the limit above.
  std::chrono::seconds call_timeout{60};
  // For all that one review does while it has the device.
  std::chrono::seconds run_timeout{900};
  // Host memory of one runner. Zero means half of the host's.
  uint64_t memory_bytes = 0;
  uint64_t disk_bytes = uint64_t{4} << 30;
  int max_processes = 256;
  // Keeps the next review's runners started. For programs that review more than once.
  bool start_ahead = false;
};

}  // namespace scrutineer::dynamic
