#pragma once

#include "reviewer/cli/command.h"

namespace scrutineer::cli {

// `rules test`: tries a rule set on a folder of labelled submissions.
void AddRulesTestCommand(CLI::App& parent);

}  // namespace scrutineer::cli
