#pragma once

#include "reviewer/cli/command.h"
#include "scrutineer/v1/review_service.pb.h"

namespace scrutineer::cli {

// --verdict, --rule, --task, --author, --since, --until, --open and --resolved.
void AddFilterFlags(CLI::App& command, v1::ReviewFilter& filter);

}  // namespace scrutineer::cli
