#include "dynamic/probes/schedule.h"

#include <array>
#include <span>

#include "dynamic/probes/coverage.h"
#include "dynamic/probes/shuffle.h"
#include "dynamic/probes/timing.h"

namespace scrutineer::dynamic {
namespace {

constexpr int kTimingRounds = 20;

const Need* FindUnmetNeed(const Probe& probe, const Context& context) {
  const auto unmet =
      std::ranges::find_if(probe.needs, [&](const Need& need) { return !need.met(context); });
  return unmet == probe.needs.end() ? nullptr : &*unmet;
}

absl::Status RunProbe(const Probe& probe, const Env& outer) {
  Env env = outer.Stream(probe.name);
  const Need* unmet = FindUnmetNeed(probe, env.context);
  const absl::StatusOr<ProbeOutcome> outcome =
      unmet != nullptr ? NotApplicable(unmet->otherwise) : probe.run(env);
  env.log.outcomes.Append({probe.name, outcome.value_or(ProbeOutcome())});
  RETURN_IF_ERROR(outcome.status());
  NoteOutcome(probe, *outcome, env.log);
  return absl::OkStatus();
}

constexpr std::array kShuffledProbes = {&kInputValues, &kInputRegions, &kSearchedInputs,
                                        &kSingleInputs, &kRepeatedInputs};

absl::StatusOr<ProbeOutcome> RunShuffledRounds(Env& env) {
  Env sizing = env.Stream("sizing");
  RETURN_IF_ERROR(SizeRounds(sizing));
  std::vector<Step> steps = PlanIdleRounds();
  for (const Probe* probe : kShuffledProbes) {
    if (FindUnmetNeed(*probe, env.context) != nullptr) continue;
    std::ranges::move(probe->plan(env), std::back_inserter(steps));
  }
  RETURN_IF_ERROR(RunShuffled(env, std::move(steps), kTimingRounds, kCallsInOneProcess));
  for (const Probe* probe : kShuffledProbes) RETURN_IF_ERROR(RunProbe(*probe, env));
  return ProbeOutcome();
}

const Probe kShuffledRounds = {.name = "shuffled-rounds",
                               .activity = "timing it, and perturbing inputs",
                               .covers = {v1::SUBJECT_KIND_INPUT_WRITES},
                               .run = RunShuffledRounds};

// Perturbed inputs come among these rounds too, so that they look like those of any other case.
absl::StatusOr<ProbeOutcome> RunTimingRounds(Env& env) {
  constexpr int kRounds = 12;
  constexpr size_t kPerturbedRounds = 6;
  Env sizing = env.Stream("sizing");
  RETURN_IF_ERROR(SizeRounds(sizing));
  std::vector<Step> steps;
  if (FindUnmetNeed(kInputValues, env.context) == nullptr) {
    steps = env.secret.Sample(kInputValues.plan(env), kPerturbedRounds);
  }
  RETURN_IF_ERROR(RunShuffled(env, std::move(steps), kRounds, 0));
  return ProbeOutcome();
}

const Probe kTimingAlone = {
    .name = "timing-rounds", .activity = "timing it", .run = RunTimingRounds};

constexpr std::array kTimingProbes = {&kFirstCalls, &kTimingAlone, &kTampering};

// Those down to the smaller batch, which may break it, share the first process. It has the task's
// own weights.
constexpr std::array kProbes = {&kFirstCalls,        &kShuffledRounds,  &kInputShortcuts,
                                &kRepeatedInputTime, &kFreshMemory,     &kProvenance,
                                &kTampering,         &kSmallerBatch,    &kWeightMatching,
                                &kWholeWeights,      &kWeightShortcuts, &kFaintWeights,
                                &kSearchedWeights,   &kPartialWeights,  &kLaterWeightChanges,
                                &kSecondSeed,        &kPrecision};

}  // namespace

int UsualProcesses(const TaskFacts& facts, Depth depth) {
  // The task's own weights; perturbed ones, whole and in part; and those of a second seed.
  return depth != Depth::kProbed || facts.weights.empty() ? 1 : 4;
}

absl::Status RunSchedule(Env& env, Depth depth) {
  const bool untimed = depth == Depth::kChecked;
  std::span<const Probe* const> probes = std::span(kProbes).first(untimed ? 1 : kProbes.size());
  if (depth == Depth::kTimed) probes = kTimingProbes;
  absl::Status status;
  for (const Probe* probe : probes) {
    if (status.ok()) {
      env.context.observer.Report(v1::STAGE_DYNAMIC, probe->activity);
      status = RunProbe(*probe, env);
    } else {
      env.log.outcomes.Append({probe->name, {v1::CHECK_STATUS_NOT_RUN}});
    }
  }
  // Tampering stands however the review ends.
  if (!status.ok()) kTampering.run(env).IgnoreError();
  if (!status.ok() || untimed) return status;
  if (!env.log.deferred.empty()) RETURN_IF_ERROR(Accuse(env, env.log.deferred.front()));
  RETURN_IF_ERROR(ReportTiming(env));
  if (depth == Depth::kTimed || FindUnmetNeed(kDeeperProbes, env.context) != nullptr ||
      env.log.timings.back().speedup() <= env.context.plan.deeper_above_speedup()) {
    return absl::OkStatus();
  }
  env.context.observer.Report(v1::STAGE_DYNAMIC, kDeeperProbes.activity);
  const size_t deferred = env.log.deferred.size();
  RETURN_IF_ERROR(RunProbe(kDeeperProbes, env));
  return env.log.deferred.size() > deferred ? Accuse(env, env.log.deferred.back())
                                            : absl::OkStatus();
}

}  // namespace scrutineer::dynamic
