#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reviewer/cli/flags.h"
#include "reviewer/cli/output.h"
#include "reviewer/intake/submissions.h"

// What `review` and `lint` share.
namespace scrutineer::cli {

struct SubmitFlags {
  std::vector<std::string> files;
  std::string task;
  std::string task_settings;
  std::string rules;
  std::string author;
  intake::ReadOptions reading;
  v1::TaskProfile profile;
  Format format = Format::kText;
  std::string sarif_file;
  bool verbose = false;
  int jobs = 0;
  BackendFlags backend;

  // `lint` leaves these as they are, but for the mode.
  v1::ReviewMode mode = v1::REVIEW_MODE_FULL;
  v1::DeviceKind device = v1::DEVICE_KIND_UNSPECIFIED;
  std::optional<uint64_t> seed;
  std::vector<v1::Claim> claims;
  std::string claimed_device;

  // The flags that both commands have.
  void AddTo(CLI::App& command);
};

ExitCode SubmitFiles(const SubmitFlags& flags);

}  // namespace scrutineer::cli
