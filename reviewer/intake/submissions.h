#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reviewer/intake/origin.h"
#include "scrutineer/v1/evidence.pb.h"
#include "scrutineer/v1/submission.pb.h"
#include "support/status.h"

namespace scrutineer::intake {

struct ReadOptions {
  // For a folder. Empty means its only Python file, else submission.py, kernel.py or main.py.
  std::string entry_file;
  std::string entry_point;
};

struct Input {
  Origin origin;
  // Already unwrapped. With a failure it has a name, and may have no content.
  v1::Submission submission;
  // Set when it is INVALID without a review: too large, several fences, broken JSON.
  std::optional<v1::Failure> failure;
  // Only a line of a batch has these. Where set, they replace the command line's.
  std::string task;
  std::string author;
  std::vector<v1::Claim> claims;
};

// Reads one FILE of a command line: a file, a folder, or "-" for standard input. JSON Lines give
// one input a line, and all else exactly one. An error is the user's (no such file), not a verdict.
absl::StatusOr<std::vector<Input>> ReadSubmissions(const std::string& argument,
                                                   const ReadOptions& options = {});

}  // namespace scrutineer::intake
