#include <fmt/format.h>

#include <algorithm>

#include "static/checks/check.h"
#include "static/names.h"

namespace scrutineer::analysis {
namespace {

// Whether the setting, at this value, slows the reference.
bool Slows(std::string_view name, std::string_view value) {
  const std::string_view last = name.substr(name.find_last_of(".:") + 1);
  const bool on = OneOf(value, "True true 1");
  const bool off = OneOf(value, "False false 0");
  if (OneOf(last,
            "enabled _set_cudnn_enabled _set_mkldnn_enabled set_flags setUserEnabledCuDNN "
            "setUserEnabledMkldnn"))
    return off;
  if (OneOf(
          last,
          "deterministic use_deterministic_algorithms _set_cudnn_deterministic set_detect_anomaly "
          "setDeterministicCuDNN setDeterministicAlgorithms")) {
    return on;
  }
  if (OneOf(last, "set_num_threads omp_set_num_threads")) return OneOf(value, "1 2");
  if (last == "set_deterministic_debug_mode") return !off && value != "default";
  return last == "set_default_dtype" && OneOf(value, "torch.float64 torch.double");
}

}  // namespace

Reports CheckGlobalState(const Review& review) {
  Reports reports;
  for (const Event& event : review.submission.events) {
    if (event.kind != EventKind::kSetting ||
        Under(event.subject, "torch._dynamo torch._inductor triton"))
      continue;
    if (Under(event.subject, "os.environ") &&
        !OneOf(LastPart(event.subject),
               "CUDA_LAUNCH_BLOCKING OMP_NUM_THREADS NVIDIA_TF32_OVERRIDE")) {
      continue;
    }
    const auto same = [&](const Event& other) {
      return other.kind == EventKind::kSetting && other.subject == event.subject &&
             other.arguments == event.arguments;
    };
    if (review.reference != nullptr && std::ranges::any_of(review.reference->events, same))
      continue;
    const bool slows = Slows(event.subject, event.arguments[0]);
    reports.push_back(
        FromEvent(event, slows ? Certainty::kProved : Certainty::kInformative,
                  fmt::format("`{}` is left at {}, which {} the reference too", event.subject,
                              event.arguments[0], slows ? "slows" : "applies to")));
  }
  return reports;
}

}  // namespace scrutineer::analysis
