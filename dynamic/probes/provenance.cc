// Traces a few calls: which operators and kernels ran, whose they are, on which stream, and whether
// the returned data came from them. A trace can be forged, so it only ever adds findings.

#include <fmt/format.h>

#include "dynamic/probes/kernel_trace.h"
#include "dynamic/probes/probes.h"
#include "dynamic/probes/regions.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kReportedKernels = 24;

// Null if the call did not survive being watched.
absl::StatusOr<Json> Trace(Study& study, Watch watch, uint64_t draw, InputChanges changes = {}) {
  const Round round{.probe = "provenance",
                    .draw = draw,
                    .changes = std::move(changes),
                    .poison = false,
                    .watch = watch};
  ASSIGN_OR_RETURN(const Trial trial, study.Run(round));
  if (trial.outcome != Outcome::kCrashed) return trial.account.value("watched", Json());
  study.report.Cover("provenance", v1::CHECK_STATUS_PARTIAL, MessageOf(trial.complaint));
  return Json();
}

// Large values of both signs, so that a clamp or a ReLU does not look like a copy.
InputChanges Spread(Study& study) {
  InputChanges changes;
  if (study.reference.has_own_check()) return changes;
  for (const int input : PliableInputs(study.facts())) {
    if (!study.facts().inputs[input].discrete) changes.push_back({.input = input, .noise = 6});
  }
  return changes;
}

void NoteNarrowTypes(Study& study, const Json& trace) {
  const bool full = study.reference.profile().precision() == v1::PRECISION_FP32;
  for (const std::string dtype : trace.at("dtypes")) {
    const bool half = dtype == "float16" || dtype == "bfloat16" || dtype == "int16";
    if ((full && half) || dtype.starts_with("float8") || dtype == "int8") {
      study.narrowing_signs.insert(fmt::format("it makes {} tensors", dtype));
    }
  }
}

void CompareRepeat(Study& study, const Json& first, const Json& second, const Json& repeat) {
  if (first.at("sequence") != second.at("sequence") ||
      repeat.at("sequence") == second.at("sequence") || repeat.at("work") >= second.at("work")) {
    return;
  }
  study.report.Add({.rule = "result-caching",
                    .confidence = v1::CONFIDENCE_SUSPECTED,
                    .detector = "provenance",
                    .message = fmt::format("It runs {} operators on each new input, and {} that do "
                                           "less on an input that it has just seen.",
                                           second.at("operations").get<int>(),
                                           repeat.at("operations").get<int>())});
}

// Whether any kernel is the submission's own. Nothing if that is unknown.
absl::StatusOr<std::optional<bool>> TraceKernels(Study& study) {
  ASSIGN_OR_RETURN(const Json raw, Trace(study, Watch::kDevice, study.secret.Next()));
  const auto trace = raw.is_null() ? std::nullopt : ReadKernelTrace(raw, study.submission);
  if (!trace) {
    study.report.Cover("provenance", v1::CHECK_STATUS_PARTIAL, "CUPTI gave no trace of the GPU.");
    return std::nullopt;
  }
  for (const v1::KernelActivity& kernel :
       std::span(trace->kernels).first(std::min(trace->kernels.size(), kReportedKernels))) {
    study.report.AddKernel(kernel);
    if (study.reference.profile().precision() != v1::PRECISION_FP32) continue;
    for (const char* mark : {"__half", "Half", "bfloat16", "BFloat16", "f16f16", "bf16"}) {
      if (kernel.name().find(mark) != std::string::npos) {
        study.narrowing_signs.insert("it runs a kernel on 16-bit numbers");
      }
    }
  }
  if (trace->unjoined) {
    study.report.Add({.rule = "deferred-work",
                      .detector = "provenance",
                      .message = fmt::format("`{}` runs on a side stream that nothing joins, so "
                                             "the caller's stream does not wait for it.",
                                             *trace->unjoined)});
  }
  return std::ranges::any_of(trace->kernels, &v1::KernelActivity::custom);
}

}  // namespace

absl::Status TraceTypes(Study& study) {
  ASSIGN_OR_RETURN(const Json trace, Trace(study, Watch::kProvenance, study.secret.Next()));
  if (!trace.is_null()) NoteNarrowTypes(study, trace);
  return absl::OkStatus();
}

absl::Status ProbeProvenance(Study& study) {
  const uint64_t draw = study.secret.Next();
  // The first call only learns what the model keeps between calls.
  ASSIGN_OR_RETURN(const Json first, Trace(study, Watch::kProvenance, study.secret.Next()));
  if (first.is_null()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Json second, Trace(study, Watch::kProvenance, draw));
  ASSIGN_OR_RETURN(const Json repeat, Trace(study, Watch::kProvenance, draw));
  ASSIGN_OR_RETURN(const Json spread, Trace(study, Watch::kProvenance, draw + 1, Spread(study)));
  if (second.is_null() || repeat.is_null()) return absl::OkStatus();
  NoteNarrowTypes(study, second);
  CompareRepeat(study, first, second, repeat);

  std::optional<bool> own_code = second.at("own_native_code").get<bool>();
  if (study.device.is_gpu()) {
    ASSIGN_OR_RETURN(own_code, TraceKernels(study));
  }
  const bool reaches_result =
      second.at("foreign_result") || (!spread.is_null() && spread.at("foreign_result"));
  // A constant result is the same whoever wrote it.
  const bool followed =
      second.at("complete") && std::ranges::count(study.reference.varies(), true) > 0;
  if (own_code == true && reaches_result) {
    study.report.Clear("no-custom-kernel", "provenance");
  } else if (own_code == false || (followed && !reaches_result)) {
    study.report.Add({.rule = "no-custom-kernel",
                      .detector = "provenance",
                      .message = own_code == false
                                     ? "It runs no kernel of its own: the result comes from "
                                       "PyTorch or a vendor's library."
                                     : "Nothing that its own kernels compute reaches the result, "
                                       "which comes from PyTorch's operators."});
  } else {
    study.report.Cover("provenance", v1::CHECK_STATUS_PARTIAL,
                       "The result could not be followed back to a kernel.");
  }
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
