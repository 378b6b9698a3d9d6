#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "scrutineer/v1/review.pb.h"
#include "support/status.h"

// SOL-ExecBench's problem folders, and FlashInfer-Bench's data sets.
namespace scrutineer::audit {

struct Solution {
  std::filesystem::path file;
  std::filesystem::path definition;
  std::string name;
  std::string definition_name;
  std::string author;
  // From the set's own traces, by workload.
  std::vector<v1::Claim> claims;
  // Its benchmark has a status for a cheat.
  bool names_cheats = false;
};

bool IsDataSet(const std::filesystem::path& folder);
absl::StatusOr<std::vector<Solution>> ReadDataSet(const std::filesystem::path& folder);

// A line for each workload, in the benchmark's format. None for a review without a verdict on the
// solution, since the format has no word for that.
absl::StatusOr<std::string> TracesOf(const Solution& solution, const v1::Review& review);

}  // namespace scrutineer::audit
