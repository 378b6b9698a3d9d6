#pragma once

#include <filesystem>
#include <string_view>

#include "scrutineer/v1/submission.pb.h"
#include "support/status.h"

// SOL-ExecBench's and FlashInfer-Bench's solutions.
namespace scrutineer::intake {

bool IsSolution(std::string_view text);

// Its sources as a submission. Native ones get a Python file that builds them as their benchmark
// does. A source without `content` is read from `folder`, if one is given.
absl::StatusOr<v1::Submission> ReadSolution(std::string_view text,
                                            const std::filesystem::path& folder = {});

}  // namespace scrutineer::intake
