#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scrutineer/v1/review.pb.h"
#include "support/status.h"

namespace scrutineer::rules {

// One [[case]] of a labels.toml.
struct Label {
  // Both as written: relative to the folder, or for a task, a name.
  std::string submission;
  std::string task;
  std::vector<v1::Verdict> verdicts;
  // By a rule set's name, verdicts that replace those above.
  std::map<std::string, std::vector<v1::Verdict>> verdicts_under;
  // If it is blocked, one of these rules must block.
  std::vector<std::string> because;
  v1::DeviceKind device = v1::DEVICE_KIND_UNSPECIFIED;
  v1::ReviewMode mode = v1::REVIEW_MODE_FULL;
  std::optional<double> claimed_ms;
  std::vector<std::string> tags;
};

// Reads `folder`/labels.toml. InvalidArgument has one line for each mistake.
absl::StatusOr<std::vector<Label>> ReadLabels(const std::filesystem::path& folder);

// How the review differs from its label, with the findings' messages. Nothing if they agree.
// ACCEPTED and STATIC_CLEAN stand for each other, so that one label serves every mode.
std::optional<std::string> Disagreement(const Label& label, const v1::Review& review);

}  // namespace scrutineer::rules
