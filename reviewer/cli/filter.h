#pragma once

#include "reviewer/backend/backend.h"
#include "reviewer/cli/command.h"

namespace scrutineer::cli {

// --verdict, --rule, --task, --author, --since, --until, --open and --resolved.
void AddFilterFlags(CLI::App& command, v1::ReviewFilter& filter);

// All of them at once, because acting on a review changes what a filter matches.
absl::StatusOr<std::vector<std::string>> FinishedIds(reviewer::Backend& backend,
                                                     const v1::ReviewFilter& filter);

}  // namespace scrutineer::cli
