#pragma once

#include "scrutineer/v1/task.pb.h"
#include "support/status.h"

namespace scrutineer::intake {

// The task as the stages take it: with the model that its format stands for. Nothing after this
// asks which format it was.
absl::StatusOr<v1::Task> Adapt(v1::Task task, const v1::Submission& submission = {});

}  // namespace scrutineer::intake
