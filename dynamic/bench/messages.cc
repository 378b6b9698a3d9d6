#include "dynamic/bench/messages.h"

#include <absl/strings/escaping.h>

#include "support/bundle.h"
#include "support/profile.h"

namespace scrutineer::dynamic {
namespace {

Json BundleOf(const Files& files, const std::string& entry_file) {
  Json encoded = Json::object();
  for (const v1::File& file : files) encoded[file.path()] = absl::Base64Escape(file.content());
  return {{"files", encoded}, {"entry", FindFile(files, entry_file)->path()}};
}

const char* PrecisionName(v1::Precision precision) {
  if (precision == v1::PRECISION_FP16) return "fp16";
  return precision == v1::PRECISION_BF16 ? "bf16" : "fp32";
}

}  // namespace

Json OpenRequest(const v1::Task& task, const v1::TaskCase& size, bool on_gpu) {
  const v1::TaskProfile profile = WithDefaults(task.profile());
  return {{"task", BundleOf(task.files(), task.entry_file())},
          {"format", FormatOf(task) == v1::TASK_FORMAT_GPU_MODE ? "gpu_mode" : "kernelbench"},
          {"case", size.arguments_json()},
          {"device", on_gpu ? "cuda" : "cpu"},
          {"profile",
           {{"constructor_seed", profile.constructor_seed()},
            {"precision", PrecisionName(profile.precision())},
            {"eval", profile.mode() == v1::MODEL_MODE_EVAL},
            {"state_dict", profile.weight_sharing() == v1::WEIGHT_SHARING_STATE_DICT}}}};
}

Json LoadRequest(const v1::Submission& submission, bool review_has_gpu) {
  return {{"submission", BundleOf(submission.files(), submission.entry_file())},
          {"entry_point", submission.entry_point()},
          {"without_gpu", !review_has_gpu}};
}

Json AttachRequest(const ArenaPlan& plan, const SharedMemory& arena, uint64_t heap_offset) {
  return {{"size", arena.size},
          {"heap_offset", heap_offset},
          {"inputs", plan.inputs},
          {"outputs", plan.outputs}};
}

}  // namespace scrutineer::dynamic
