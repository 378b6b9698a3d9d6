#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "reviewer/backend/backend.h"
#include "reviewer/cli/command.h"
#include "reviewer/cli/output.h"

namespace scrutineer::cli {

// One submission of an audit.
struct AuditItem {
  std::string name;
  std::filesystem::path file;
  // Completes a request that has the submission. It may be called on any thread.
  std::function<absl::Status(v1::ReviewRequest&)> complete;
  // Where its review goes, with the decisions of reviewers.
  std::optional<v1::Review>* review = nullptr;
};

struct AuditTerms {
  // The rule set, profile, mode and device.
  v1::ReviewRequest request;
  std::filesystem::path journal;
  Format format = Format::kText;
  int jobs = 0;
};

// Reviews what the journal lacks, prints every verdict, and answers with the gravest exit code.
ExitCode ReviewForAudit(const std::vector<AuditItem>& items, const AuditTerms& terms,
                        reviewer::Backend& backend);

}  // namespace scrutineer::cli
