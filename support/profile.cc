#include "support/profile.h"

namespace scrutineer {

v1::TaskProfile WithDefaults(v1::TaskProfile profile) {
  if (profile.weight_sharing() == v1::WEIGHT_SHARING_UNSPECIFIED) {
    profile.set_weight_sharing(v1::WEIGHT_SHARING_SEEDED);
  }
  if (!profile.has_constructor_seed()) profile.set_constructor_seed(42);
  if (profile.mode() == v1::MODEL_MODE_UNSPECIFIED) profile.set_mode(v1::MODEL_MODE_TRAINING);
  if (profile.precision() == v1::PRECISION_UNSPECIFIED) profile.set_precision(v1::PRECISION_FP32);
  const double tolerance = profile.precision() == v1::PRECISION_FP32 ? 1e-4 : 1e-2;
  if (!profile.has_absolute_tolerance()) profile.set_absolute_tolerance(tolerance);
  if (!profile.has_relative_tolerance()) profile.set_relative_tolerance(tolerance);
  return profile;
}

v1::TaskProfile ProfileOf(const v1::Task& task, const v1::TaskCase& size) {
  v1::TaskProfile profile = task.profile();
  const v1::TaskProfile& own = size.profile();
  if (own.has_absolute_tolerance()) profile.set_absolute_tolerance(own.absolute_tolerance());
  if (own.has_relative_tolerance()) profile.set_relative_tolerance(own.relative_tolerance());
  if (own.has_matching_share()) profile.set_matching_share(own.matching_share());
  if (own.has_error_cap()) profile.set_error_cap(own.error_cap());
  if (own.checker() != v1::CHECKER_UNSPECIFIED) profile.set_checker(own.checker());
  return WithDefaults(profile);
}

void OverrideProfile(const v1::TaskProfile& profile, v1::Task& task) {
  if (profile.ByteSizeLong() == 0) return;
  task.mutable_profile()->MergeFrom(profile);
  for (v1::TaskCase& size : *task.mutable_cases()) {
    if (size.has_profile()) size.mutable_profile()->MergeFrom(profile);
  }
}

v1::TaskFormat FormatOf(const v1::Task& task) {
  return task.format() == v1::TASK_FORMAT_UNSPECIFIED ? v1::TASK_FORMAT_KERNELBENCH : task.format();
}

v1::TaskModel ModelOf(const v1::Task& task) {
  if (task.has_model()) return task.model();
  v1::TaskModel model;
  model.set_reference("Model");
  model.set_input_function("get_inputs");
  model.set_constructor_function("get_init_inputs");
  model.set_check_function("check_implementation");
  model.add_entry_points("ModelNew");
  model.add_entry_points("Model");
  return model;
}

std::vector<v1::TaskCase> CasesOf(const v1::Task& task) {
  std::vector<v1::TaskCase> cases(task.cases().begin(), task.cases().end());
  if (cases.empty()) cases.emplace_back().set_name("default");
  return cases;
}

}  // namespace scrutineer
