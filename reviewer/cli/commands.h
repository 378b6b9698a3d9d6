#pragma once

#include "reviewer/cli/command.h"

// Each is defined in the file of its name, and listed in main.cc.
namespace scrutineer::cli {

void AddReviewCommand(CLI::App& program);
void AddLintCommand(CLI::App& program);
void AddListCommand(CLI::App& program);
void AddShowCommand(CLI::App& program);
void AddResolveCommand(CLI::App& program);
void AddRereviewCommand(CLI::App& program);
// Both in delete_command.cc.
void AddDeleteCommand(CLI::App& program);
void AddPruneCommand(CLI::App& program);
void AddAuditCommand(CLI::App& program);
void AddTaskCommand(CLI::App& program);
void AddRulesCommand(CLI::App& program);
void AddServeCommand(CLI::App& program);
void AddWorkerCommand(CLI::App& program);
void AddTokenCommand(CLI::App& program);
void AddDoctorCommand(CLI::App& program);

}  // namespace scrutineer::cli
