// The error's size against the exact result, beside the reference's own.

#include "dynamic/diagnosis/precision.h"

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/probe.h"
#include "dynamic/task/regions.h"

namespace scrutineer::dynamic {
namespace {

// Another order of summation stays below both; ten bits of mantissa do not.
constexpr double kTimesNoisier = 16;
constexpr double kSmallestRelativeError = 3e-5;

bool MakesNarrowFloats(const Log& log) {
  return std::ranges::any_of(log.narrowing_signs, [](const std::string& sign) {
    return sign.find("float") != std::string::npos || sign.find("16-bit") != std::string::npos;
  });
}

std::optional<Gap> FindRoughGap(const Env& env) {
  // A few steps of the task's own types are no loss of precision.
  const double harmless = std::max(kSmallestRelativeError, 4 * env.facts().Rounding());
  const Gap gap = env.log.roughest(env.facts().outputs, harmless, MakesNarrowFloats(env.log));
  return gap.noise >= 0 && gap.error > kTimesNoisier * gap.noise ? std::optional(gap)
                                                                 : std::nullopt;
}

// A rounding that the usual data hides may show where its values outweigh the rest.
absl::Status Magnify(Env& env) {
  for (const double scale : {0.03, 8.0, 100.0, 1000.0, 1e5}) {
    for (const int count : {0, 3}) {
      InputChanges changes;
      for (const int input : ContinuousInputs(env.facts())) {
        changes.push_back({.input = input,
                           .scale = env.secret.Sign() * scale,
                           .noise = env.secret.Chance(0.5) ? scale : 0,
                           .seed = env.secret.Next(),
                           .count = count});
      }
      Round round = NewRound(env, "precision", changes);
      round.thorough = true;
      RETURN_IF_ERROR(Test(env, round).status());
      if (FindRoughGap(env) || env.log.Has("precision-downgrade")) return absl::OkStatus();
    }
  }
  return absl::OkStatus();
}

absl::Status MagnifyUnderEachWeights(Env& env) {
  RETURN_IF_ERROR(env.executor.Begin(env.executor.StockWeights()));
  RETURN_IF_ERROR(Magnify(env));
  if (FindRoughGap(env) || env.log.timed_weights.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(BeginPerturbed(env, "precision", env.log.timed_weights.back().changes).status());
  return Magnify(env);
}

absl::StatusOr<ProbeOutcome> ProbePrecision(Env& env) {
  if (env.facts().exact_method.empty()) {
    // Its own check is the task's word on how precise is precise enough.
    if (env.facts().has_own_check) return ProbeOutcome{.detail = "The task's own check decides."};
    return Partial("The reference cannot be run more precisely.");
  }
  if (!FindRoughGap(env) && MakesNarrowFloats(env.log))
    RETURN_IF_ERROR(MagnifyUnderEachWeights(env));
  const std::optional<Gap> gap = FindRoughGap(env);
  if (!gap) return ProbeOutcome();
  if (env.log.narrowing_signs.empty()) {
    return Partial("It is less precise than the reference, and no narrower type was seen.");
  }
  ReportLowPrecision(env, *gap);
  return ProbeOutcome();
}

}  // namespace

const Probe kPrecision = {.name = "precision",
                          .activity = "measuring precision",
                          .covers = {v1::SUBJECT_KIND_PRECISION},
                          .run = ProbePrecision};

}  // namespace scrutineer::dynamic
