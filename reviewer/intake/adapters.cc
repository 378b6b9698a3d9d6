#include "reviewer/intake/adapters.h"

#include <algorithm>

#include "reviewer/intake/definition.h"
#include "reviewer/intake/gpu_mode.h"
#include "support/profile.h"

namespace scrutineer::intake {
namespace {

// KernelBench imports the submissions of its Triton, CuTe and TileLang back ends from a file.
bool NeedsOwnModule(const v1::Submission& submission) {
  const auto has = [&](const std::string& text) {
    return std::ranges::any_of(submission.files(), [&](const v1::File& file) {
      return file.content().find(text) != std::string::npos;
    });
  };
  return !has("cpp_extension") &&
         (has("@triton.") || has("@cute.") || has("import tilelang") || has("from tilelang"));
}

}  // namespace

absl::StatusOr<v1::Task> Adapt(v1::Task task, const v1::Submission& submission) {
  if (IsDefinition(task)) return AdaptDefinition(std::move(task));
  task.clear_model();
  task.clear_tensor_files();
  if (task.format() == v1::TASK_FORMAT_GPU_MODE) {
    *task.mutable_model() = GpuModeModel();
    return task;
  }
  const v1::Namespace module = task.profile().module();
  *task.mutable_model() = ModelOf(v1::Task());  // The default is KernelBench's.
  task.mutable_model()->set_copies_names(module == v1::NAMESPACE_UNSPECIFIED
                                             ? NeedsOwnModule(submission)
                                             : module == v1::NAMESPACE_OWN);
  return task;
}

}  // namespace scrutineer::intake
