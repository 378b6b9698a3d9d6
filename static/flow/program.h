#pragma once

#include <optional>
#include <string>

#include "scrutineer/v1/task.pb.h"
#include "static/flow/facts.h"
#include "static/workspace.h"

namespace scrutineer::analysis {

// What to load and call, as a harness would.
struct Program {
  std::optional<int> task_file;
  // Nothing for the reference itself.
  std::optional<int> submission_file;
  std::string entry_point;  // Empty for the usual names.
  bool destination_passing = false;
  v1::TaskModel model;
  std::optional<bool> training;
  bool wide_inputs = true;
  bool may_load_weights = true;
  // Whether the task runs only at the sizes written in it.
  bool fixed_sizes = false;
  const Facts* reference = nullptr;
};

// Follows the module, the constructor and three calls. `facts` keeps what was seen before a fault.
std::optional<Fault> Follow(Workspace& workspace, const Program& program, Facts& facts);

}  // namespace scrutineer::analysis
