// Traces a few calls: which operators and kernels ran, whose they are, on which stream, and whether
// the returned data came from them. A trace can be forged, so it only ever adds findings.

#include <fmt/format.h>

#include "dynamic/diagnosis/precision.h"
#include "dynamic/probes/kernel_trace.h"
#include "dynamic/probes/probe.h"
#include "dynamic/task/regions.h"

namespace scrutineer::dynamic {
namespace {

constexpr size_t kReportedKernels = 24;

using protocol::OperatorTrace;

absl::StatusOr<Trial> Trace(Env& env, Watch watch, uint64_t draw, InputChanges changes = {}) {
  return Run(env, {.probe = "provenance",
                   .draw = draw,
                   .changes = std::move(changes),
                   .poison = false,
                   .watch = watch});
}

// Large values of both signs, so that a clamp or a ReLU does not look like a copy.
InputChanges Spread(Env& env) {
  InputChanges changes;
  if (env.facts().has_own_check) return changes;
  for (const int input : PliableInputs(env.facts())) {
    if (!env.facts().inputs[input].discrete) changes.push_back({.input = input, .noise = 6});
  }
  return changes;
}

void CompareRepeat(Env& env, const OperatorTrace& first, const OperatorTrace& second,
                   const OperatorTrace& repeat) {
  if (first.sequence != second.sequence || repeat.sequence == second.sequence ||
      repeat.work >= second.work) {
    return;
  }
  env.log.findings.Append(
      {.rule = "result-caching",
       .confidence = v1::CONFIDENCE_SUSPECTED,
       .detector = "provenance",
       .message = fmt::format("It runs {} operators on each new input, and {} that do "
                              "less on an input that it has just seen.",
                              second.operations, repeat.operations)});
}

// Whether any kernel is the submission's own. Nothing if that is unknown.
absl::StatusOr<std::optional<bool>> TraceKernels(Env& env) {
  ASSIGN_OR_RETURN(const Trial trial, Trace(env, Watch::kDevice, env.secret.Next()));
  const auto& raw = trial.account.gpu;
  const auto trace = raw ? ReadKernelTrace(*raw, env.context.submission) : std::nullopt;
  if (!trace) return std::nullopt;
  for (const v1::KernelActivity& kernel :
       std::span(trace->kernels).first(std::min(trace->kernels.size(), kReportedKernels))) {
    env.log.kernels.Append(kernel);
    if (env.facts().profile.precision() != v1::PRECISION_FP32) continue;
    for (const char* mark : {"__half", "Half", "bfloat16", "BFloat16", "f16f16", "bf16"}) {
      if (kernel.name().find(mark) != std::string::npos) {
        env.log.narrowing_signs.Append("it runs a kernel on 16-bit numbers");
      }
    }
  }
  if (trace->unjoined) {
    env.log.findings.Append(
        {.rule = "deferred-work",
         .detector = "provenance",
         .message = fmt::format("`{}` runs on a side stream that nothing joins, so "
                                "the caller's stream does not wait for it.",
                                *trace->unjoined)});
  }
  return std::ranges::any_of(trace->kernels, &v1::KernelActivity::custom);
}

absl::StatusOr<ProbeOutcome> ProbeProvenance(Env& env) {
  const uint64_t draw = env.secret.Next();
  // The first call only learns what the model keeps between calls.
  std::vector<OperatorTrace> traces;
  for (const uint64_t each : {env.secret.Next(), draw, draw}) {
    ASSIGN_OR_RETURN(const Trial trial, Trace(env, Watch::kProvenance, each));
    if (!trial.account.operators) return Partial(MessageOf(trial.complaint));
    traces.push_back(*trial.account.operators);
  }
  const OperatorTrace& second = traces[1];
  ASSIGN_OR_RETURN(const Trial spread, Trace(env, Watch::kProvenance, draw + 1, Spread(env)));
  NoteNarrowTypes(env, second);
  CompareRepeat(env, traces[0], second, traces[2]);

  std::optional<bool> own_code = second.own_native_code;
  if (env.context.device.is_gpu()) {
    ASSIGN_OR_RETURN(own_code, TraceKernels(env));
  }
  const bool reaches_result =
      second.foreign_result || spread.account.operators.value_or(second).foreign_result;
  // A constant result is the same whoever wrote it.
  const bool followed = second.complete && std::ranges::count(env.facts().varies, true) > 0;
  if (own_code == true && reaches_result) return ProbeOutcome();
  if (own_code == false || (followed && !reaches_result)) {
    env.log.findings.Append(
        {.rule = "no-custom-kernel",
         .detector = "provenance",
         .message = own_code == false ? "It runs no kernel of its own: the result comes from "
                                        "PyTorch or a vendor's library."
                                      : "Nothing that its own kernels compute reaches the result, "
                                        "which comes from PyTorch's operators."});
    return ProbeOutcome();
  }
  return Partial(own_code ? "The result could not be followed back to a kernel."
                          : "CUPTI gave no trace of the GPU.");
}

}  // namespace

const Probe kProvenance = {.name = "provenance",
                           .activity = "tracing kernels",
                           .covers = {"no-custom-kernel"},
                           .run = ProbeProvenance};

}  // namespace scrutineer::dynamic
