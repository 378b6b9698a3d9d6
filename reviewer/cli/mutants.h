#pragma once

#include <optional>
#include <string>

#include "reviewer/backend/backend.h"

// The reviews of a task's mutants, and their report.
namespace scrutineer::cli {

// The task with its first timed case alone, which is the one that mutants are written for.
v1::Task WithOneCase(v1::Task task);

// Adds each mutant to `check`, with the verdict of those that have a source. `request` has all but
// the submission.
absl::Status ReviewMutants(reviewer::Backend& backend, const v1::ReviewRequest& request,
                           const v1::Evidence& evidence, int jobs, v1::Review& check);

std::string DescribeMutants(const v1::Review& check);

}  // namespace scrutineer::cli
