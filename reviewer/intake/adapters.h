#pragma once

#include "scrutineer/v1/task.pb.h"

namespace scrutineer::intake {

// The task as the stages take it: with the model that its format stands for. Nothing after this
// asks which format it was.
v1::Task Adapt(v1::Task task);

}  // namespace scrutineer::intake
