#pragma once

#include "scrutineer/v1/evidence.pb.h"
#include "scrutineer/v1/task.pb.h"
#include "static/workspace.h"

namespace scrutineer::analysis {

// The whole static stage for one submission, in this process. `task` may be null.
v1::Evidence Analyse(const v1::Submission& submission, const v1::Task* task, Parser& parser,
                     NativeReader read_native);

}  // namespace scrutineer::analysis
