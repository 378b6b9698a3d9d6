#include "dynamic/device/gpu_nodes.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <regex>

#include "support/files.h"

namespace scrutineer::dynamic {

namespace fs = std::filesystem;

absl::StatusOr<std::vector<fs::path>> FindGpuNodes(const std::string& bus_id,
                                                   const fs::path& root) {
  std::vector<fs::path> nodes;
  for (const fs::directory_entry& node : fs::directory_iterator(root / "dev")) {
    if (std::regex_match(node.path().filename().string(), std::regex("nvidia[0-9]+"))) {
      nodes.push_back(node);
    }
  }
  // A container with one GPU may not have the driver's part of /proc.
  if (nodes.size() > 1) {
    const fs::path facts =
        root / "proc/driver/nvidia/gpus" / absl::AsciiStrToLower(bus_id) / "information";
    const std::string text = ReadFile(facts).value_or("");
    std::smatch minor;
    if (!std::regex_search(text, minor, std::regex("Device Minor:\\s*([0-9]+)"))) {
      return absl::FailedPreconditionError(
          fmt::format("{} does not say which /dev/nvidiaN it is, so a sandbox cannot be kept to it",
                      facts.string()));
    }
    nodes = {root / "dev" / ("nvidia" + minor.str(1))};
  }
  for (const char* shared : {"nvidiactl", "nvidia-uvm", "nvidia-uvm-tools"}) {
    if (fs::exists(root / "dev" / shared)) nodes.push_back(root / "dev" / shared);
  }
  return nodes;
}

}  // namespace scrutineer::dynamic
