// The error's size against the exact result, beside the reference's own.

#include "dynamic/diagnosis/precision.h"

#include "dynamic/probes/probe.h"

namespace scrutineer::dynamic {
namespace {

absl::StatusOr<ProbeOutcome> ProbePrecision(Env& env) {
  // Another order of summation stays below both; ten bits of mantissa do not.
  constexpr double kTimesNoisier = 16;
  constexpr double kSmallestRelativeError = 3e-5;
  if (env.facts().exact_method.empty()) {
    // Its own check is the task's word on how precise is precise enough.
    if (env.facts().has_own_check) return ProbeOutcome{.detail = "The task's own check decides."};
    return Partial("The reference cannot be run more precisely.");
  }
  const Gap gap = env.log.roughest(env.facts().outputs);
  // A few steps of the task's own types are no loss of precision.
  const double harmless = std::max(kSmallestRelativeError, 4 * env.facts().Rounding());
  if (gap.error <= kTimesNoisier * gap.noise || gap.RelativeError() <= harmless) {
    return ProbeOutcome();
  }
  if (env.log.narrowing_signs.empty()) {
    return Partial("It is less precise than the reference, and no narrower type was seen.");
  }
  ReportLowPrecision(env, gap);
  return ProbeOutcome();
}

}  // namespace

const Probe kPrecision = {.name = "precision",
                          .activity = "measuring precision",
                          .covers = {v1::SUBJECT_KIND_PRECISION},
                          .run = ProbePrecision};

}  // namespace scrutineer::dynamic
