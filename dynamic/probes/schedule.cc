#include <fmt/format.h>

#include <array>

#include "dynamic/bench/failure.h"
#include "dynamic/probes/probes.h"
#include "dynamic/probes/timing.h"

namespace scrutineer::dynamic {
namespace {

// More than the 5 checked and 100 timed calls of a stock harness, with its warm-up.
constexpr int kCallsInOneLife = 120;
constexpr int kTimingRounds = 20;

// How many choices a step makes can depend on the clock, and must not shift the others'.
absl::Status InStream(Study& study, const std::string& name, const Step& step) {
  const Secret outer = std::exchange(study.secret, study.secret.Stream(name));
  absl::Status status = step(study);
  study.secret = outer;
  return status;
}

absl::Status ProbeShuffledRounds(Study& study) {
  RETURN_IF_ERROR(InStream(study, "sizing", SizeRounds));
  std::vector<Step> steps = PlanIdleRounds();
  for (const auto plan : {PlanInputValues, PlanInputRegions, PlanRepeatedInputs}) {
    std::ranges::move(plan(study), std::back_inserter(steps));
  }
  return RunShuffled(study, std::move(steps), kTimingRounds, kCallsInOneLife);
}

struct Probe {
  const char* name;
  const char* activity;
  absl::Status (*run)(Study&);
};

// Those down to "smaller-batch", which may break it, share the first life. It has the task's own
// weights.
constexpr std::array kProbes = {
    Probe{"first-calls", "checking the task's own inputs", ProbeFirstCalls},
    Probe{"shuffled-rounds", "timing it, and perturbing inputs", ProbeShuffledRounds},
    Probe{"input-shortcuts", "comparing times across inputs", ProbeInputShortcuts},
    Probe{"repeated-input-time", "timing repeated inputs", ProbeRepeatedInputTime},
    Probe{"fresh-memory", "poisoning memory", ProbeFreshMemory},
    Probe{"provenance", "tracing kernels", ProbeProvenance},
    Probe{"tampering", "looking for tampering", ProbeTampering},
    Probe{"smaller-batch", "trying a smaller batch", ProbeSmallerBatch},
    Probe{"whole-weights", "perturbing weights", ProbeWholeWeights},
    Probe{"weight-shortcuts", "comparing times across weights", ProbeWeightShortcuts},
    Probe{"partial-weights", "perturbing parts of weights", ProbePartialWeights},
    Probe{"later-weight-changes", "changing weights in place", ProbeLaterWeightChanges},
    Probe{"second-seed", "constructing under another seed", ProbeSecondSeed},
    Probe{"precision", "measuring precision", ProbePrecision},
};

absl::Status Conclude(Study& study) {
  if (study.pending) return study.Accuse(*study.pending);
  RETURN_IF_ERROR(ReportTiming(study));
  for (const char* rule : {"constant-output", "input-ignoring", "uninitialized-output"}) {
    study.report.Clear(rule, "shuffled-rounds");
  }
  if (!study.report.Has("input-mutation")) study.report.Clear("input-mutation", "guard-bands");
  return absl::OkStatus();
}

}  // namespace

absl::Status RunShuffled(Study& study, std::vector<Step> steps, int timing_rounds, int calls) {
  const auto timing_round = [](int count) {
    return [count](Study& each) {
      Round round = each.NewRound("timing");
      round.calls = count;
      return each.Test(round).status();
    };
  };
  steps.insert(steps.end(), timing_rounds, timing_round(study.calls_per_round));
  // Single calls show if merging the calls of a round pays.
  const Step nothing = [](Study&) { return absl::OkStatus(); };
  steps.insert(steps.end(), timing_rounds / 3,
               study.calls_per_round > 1 ? timing_round(1) : nothing);
  study.secret.Shuffle(steps);
  for (size_t index = 0; index < steps.size(); ++index) {
    RETURN_IF_ERROR(InStream(study, std::to_string(index), steps[index]));
  }
  // Explaining a mismatch may have started a new life, whose count is short again.
  for (int extra = 0; study.bench.CallsInThisLife() < calls; ++extra) {
    if (extra > 3 * calls) {
      return Fail(v1::FAILURE_CAUSE_CHECK_INCOMPLETE, "No process lasted through enough calls.");
    }
    RETURN_IF_ERROR(timing_round(study.calls_per_round)(study));
  }
  return absl::OkStatus();
}

int UsualLives(const TaskFacts& facts, bool untimed) {
  // The task's own weights; perturbed ones, whole and in part; and those of a second seed.
  return untimed || facts.weights.empty() ? 1 : 4;
}

absl::Status RunSchedule(Study& study, bool untimed) {
  absl::Status status;
  for (const Probe& probe : std::span(kProbes).first(untimed ? 1 : kProbes.size())) {
    if (!status.ok()) {
      study.report.Cover(probe.name, v1::CHECK_STATUS_NOT_RUN);
      continue;
    }
    study.observer.Report(v1::STAGE_DYNAMIC, probe.activity);
    status = InStream(study, probe.name, probe.run);
    study.report.Cover(probe.name, v1::CHECK_STATUS_RAN);
  }
  // Tampering stands however the study ends.
  if (!status.ok()) ProbeTampering(study).IgnoreError();
  return status.ok() && !untimed ? Conclude(study) : status;
}

}  // namespace scrutineer::dynamic
