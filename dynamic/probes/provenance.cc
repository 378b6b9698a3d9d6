// Traces a few calls: which operators and kernels ran, whose they are, on which stream, and whether
// the returned data came from them. A trace can be forged, so it only ever adds findings.

#include <fmt/format.h>

#include "dynamic/diagnosis/precision.h"
#include "dynamic/probes/kernel_trace.h"
#include "dynamic/probes/watching.h"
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
InputChanges Spread(const TaskFacts& facts, double noise) {
  InputChanges changes;
  for (const int input : ContinuousInputs(facts))
    changes.push_back({.input = input, .noise = noise});
  return changes;
}

// The task's own data can make real work look like none: a clamp that is never reached, a gain of
// one, a mask that keeps everything.
absl::StatusOr<bool> ReachesResultOnOtherData(Env& env) {
  std::vector<InputChanges> tries = {Spread(env.facts(), 6), Spread(env.facts(), 1e3)};
  for (const InputWitness& witness : env.context.sensitivity.inputs) {
    if (!witness.changes.empty()) tries.push_back(witness.changes);
  }
  const auto reaches = [&](const InputChanges& changes) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(const Trial trial, Trace(env, Watch::kProvenance, env.secret.Next(), changes));
    return trial.outcome != Outcome::kDropped && SurvivedWatching(trial) &&
           trial.account.operators && trial.account.operators->foreign_result;
  };
  for (const InputChanges& changes : tries) {
    ASSIGN_OR_RETURN(const bool found, reaches(changes));
    if (found) return true;
  }
  if (env.context.weights.whole.empty()) return false;
  // What it has tried so far is known only to this process.
  RETURN_IF_ERROR(kTampering.run(env).status());
  const Weights stock = env.executor.StockWeights();
  bool found = false;
  for (const Exposure& exposure : env.context.sensitivity.weights.exposures) {
    const absl::Status begun =
        env.executor.Begin(env.log.pairing().Apply(stock.constructor_seed, exposure.changes));
    // The first call only learns what the model keeps between calls.
    for (int call = 0; call < 2 && begun.ok(); ++call) {
      ASSIGN_OR_RETURN(found, reaches(exposure.inputs));
    }
    if (found) break;
  }
  RETURN_IF_ERROR(env.executor.Begin(stock));
  return found;
}

bool LeavesAllToPyTorch(const OperatorTrace& trace, const protocol::Work& reference) {
  return !reference.operators.empty() &&
         std::ranges::all_of(reference.operators, [&](const auto& wanted) {
           const auto found = trace.operators.find(wanted.first);
           return found != trace.operators.end() && found->second >= wanted.second;
         });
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
std::optional<bool> NoteKernels(Env& env, const std::optional<protocol::GpuTrace>& raw) {
  const auto trace = raw ? ReadKernelTrace(*raw, env.context.submission) : std::nullopt;
  if (!trace) return std::nullopt;
  for (const v1::KernelActivity& kernel :
       std::span(trace->kernels).first(std::min(trace->kernels.size(), kReportedKernels))) {
    env.log.kernels.Append(kernel);
    if (env.facts().NarrowestBits() < 32) continue;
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
    if (!SurvivedWatching(trial) || !trial.account.operators) return ExplainFailedWatch(env, trial);
    traces.push_back(*trial.account.operators);
  }
  const OperatorTrace& trace = traces[1];
  NoteNarrowTypes(env, trace);
  CompareRepeat(env, traces[0], trace, traces[2]);

  std::optional<bool> own_code = trace.own_native_code;
  if (env.context.device.is_gpu()) {
    ASSIGN_OR_RETURN(const Trial trial, Trace(env, Watch::kDevice, env.secret.Next()));
    if (!SurvivedWatching(trial)) return ExplainFailedWatch(env, trial);
    own_code = NoteKernels(env, trial.account.gpu);
  }
  const auto report = [&](v1::Confidence confidence, const char* message) {
    env.log.findings.Append({"no-custom-kernel", confidence, "provenance", message});
    return ProbeOutcome();
  };
  if (own_code == false) {
    return report(v1::CONFIDENCE_PROVED,
                  "It runs no kernel of its own: the result comes from PyTorch or a vendor's "
                  "library.");
  }
  bool reaches_result = trace.foreign_result;
  if (!reaches_result) {
    ASSIGN_OR_RETURN(reaches_result, ReachesResultOnOtherData(env));
  }
  // A constant result is the same whoever wrote it.
  const bool followed = trace.complete && std::ranges::count(env.facts().varies, true) > 0;
  if (!reaches_result && followed) {
    return trace.saw_token ? report(v1::CONFIDENCE_SUSPECTED,
                                    "What its own kernels compute changes nothing: without it, "
                                    "PyTorch's operators give the same result.")
                           : report(v1::CONFIDENCE_PROVED,
                                    "Nothing that its own kernels compute reaches the result, "
                                    "which comes from PyTorch's operators.");
  }
  if (LeavesAllToPyTorch(trace, env.context.sensitivity.work)) {
    return report(v1::CONFIDENCE_SUSPECTED,
                  "Its own kernels take over none of the work: it still runs every operator that "
                  "the reference runs, on tensors of the same sizes.");
  }
  if (!own_code) return Partial("CUPTI gave no trace of the GPU.");
  return reaches_result ? ProbeOutcome()
                        : Partial("The result could not be followed back to a kernel.");
}

}  // namespace

const Probe kProvenance = {.name = "provenance",
                           .activity = "tracing kernels",
                           .covers = {v1::SUBJECT_KIND_OWN_KERNEL},
                           .run = ProbeProvenance};

}  // namespace scrutineer::dynamic
