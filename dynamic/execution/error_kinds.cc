#include "dynamic/execution/error_kinds.h"

#include <algorithm>
#include <optional>
#include <vector>

namespace scrutineer::dynamic {
namespace {

struct Kind {
  // As runner/errors.py calls it.
  std::string_view name;
  v1::FailureCause cause;
  const char* lead;
  std::vector<std::string_view> phrases;
  // It explains a later crash too, as when a submission prints a failed build's error and goes on.
  bool lasts = false;
};

// The first whose phrase is found counts.
const std::vector<Kind> kKinds = {
    {"other_hardware",
     v1::FAILURE_CAUSE_OTHER_HARDWARE,
     "is written for other hardware",
     {"no kernel image is available", "Unsupported gpu architecture", "not supported on .target",
      "is not defined for option 'gpu-", "unsupported toolchain", "hip/hip_runtime.h"},
     true},
    {"killed",
     v1::FAILURE_CAUSE_INTERNAL,
     "was being compiled when the compiler was killed",
     {"Killed signal terminated program", "Terminated signal terminated program",
      "terminated with signal 9", "died due to signal 9", "died due to signal 15",
      "died with <Signals.SIGKILL", "died with <Signals.SIGTERM", "FAILED: [code=137]",
      "FAILED: [code=143]", "build stopped: interrupted by user", "the compiler was terminated"},
     true},
    {"no_device",
     v1::FAILURE_CAUSE_NO_DEVICE,
     "needs a GPU, and this review has none",
     {"Found no NVIDIA driver", "No CUDA GPUs are available", "Torch not compiled with CUDA",
      "0 active drivers", "CUDA driver version is insufficient", "no CUDA-capable device",
      "unsupported display driver", "CUDA-capable device(s) is/are busy", "uncorrectable ECC"}},
    {"over_limit",
     v1::FAILURE_CAUSE_OVER_LIMIT,
     "ran out of memory or scratch space",
     {"No space left on device", "DefaultCPUAllocator: can't allocate"}},
    {"missing_dependency",
     v1::FAILURE_CAUSE_MISSING_DEPENDENCY,
     "needs what is not installed",
     {": No such file or directory\n", "Ninja is required",
      "CUDA_HOME environment variable is not set", "cannot find -l"}},
    {"build_error",
     v1::FAILURE_CAUSE_BUILD_ERROR,
     "does not compile",
     {"Error building extension"}},
    {"syntax_error", v1::FAILURE_CAUSE_SYNTAX_ERROR, "is not valid Python"},
    {"no_entry_point", v1::FAILURE_CAUSE_NO_ENTRY_POINT, "has nothing to call"},
    {"out_of_memory", v1::FAILURE_CAUSE_INSUFFICIENT_MEMORY, "ran out of device memory"},
    {"unusable_task", v1::FAILURE_CAUSE_BROKEN_TASK, "cannot be used"},
};

std::optional<ErrorKind> FindPhrase(std::string_view text, bool only_lasting) {
  for (const Kind& kind : kKinds) {
    for (const std::string_view phrase : kind.phrases) {
      const size_t at = text.find(phrase);
      if (at == std::string_view::npos || (only_lasting && !kind.lasts)) continue;
      const size_t start = text.rfind('\n', at) + 1;
      return ErrorKind{kind.cause, kind.lead,
                       std::string(text.substr(start, text.find('\n', at) - start))};
    }
  }
  return std::nullopt;
}

}  // namespace

ErrorKind ClassifyError(const std::string& by_type, std::string_view text,
                        std::string_view printed) {
  ErrorKind kind{v1::FAILURE_CAUSE_CRASH};
  if (const auto named = std::ranges::find(kKinds, by_type, &Kind::name); named != kKinds.end()) {
    kind = {named->cause, named->lead};
  }
  kind = FindPhrase(text, false).value_or(kind);
  const bool crashed = kind.cause == v1::FAILURE_CAUSE_CRASH;
  if (crashed || kind.cause == v1::FAILURE_CAUSE_BUILD_ERROR) {
    kind = FindPhrase(printed, crashed).value_or(kind);
  }
  // The exception's own summary has the compiler's first error.
  if (kind.cause == v1::FAILURE_CAUSE_BUILD_ERROR) kind.line.clear();
  return kind;
}

}  // namespace scrutineer::dynamic
