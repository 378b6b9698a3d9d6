#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "support/descriptor.h"
#include "support/status.h"

namespace scrutineer::sandbox {

// All that a confined program is given. It has no network, no other process in sight, and no file
// but these, the system's programs and libraries, and its scratch space.
struct Policy {
  std::vector<std::filesystem::path> read_only;
  std::vector<std::filesystem::path> devices;
  // Its whole environment, with HOME and TMPDIR, which point into the scratch space.
  std::map<std::string, std::string> environment;
  uint64_t memory_bytes = 0;
  uint64_t disk_bytes = 0;
  uint64_t output_bytes = uint64_t{16} << 20;
  int max_processes = 0;
  // False leaves out bubblewrap and keeps only the limits, for a host isolated by other means.
  bool isolate = true;
  // As in `Command`.
  bool background = false;
};

inline constexpr const char* kScratchFolder = "/scratch";

// Every path of the host that a confined program can read, the system's included.
std::vector<std::filesystem::path> Mounts(const Policy& policy);

// The bubblewrap command line, up to the program. The filter is read from `filter_descriptor`.
absl::StatusOr<std::vector<std::string>> BubblewrapArguments(const Policy& policy,
                                                             int filter_descriptor);

// A file with the compiled seccomp filter.
absl::StatusOr<Descriptor> CompileSyscallFilter();

}  // namespace scrutineer::sandbox
