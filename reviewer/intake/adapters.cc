#include "reviewer/intake/adapters.h"

#include "reviewer/intake/gpu_mode.h"

namespace scrutineer::intake {

v1::Task Adapt(v1::Task task) {
  task.clear_model();  // The default is KernelBench's.
  if (task.format() == v1::TASK_FORMAT_GPU_MODE) *task.mutable_model() = GpuModeModel();
  return task;
}

}  // namespace scrutineer::intake
