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
    return ProbeOutcome{v1::CHECK_STATUS_PARTIAL, "The reference cannot be run more precisely.",
                        env.facts().has_own_check};
  }
  const Gap gap = env.log.roughest();
  if (gap.error <= kTimesNoisier * gap.noise || gap.RelativeError() <= kSmallestRelativeError) {
    return ProbeOutcome();
  }
  if (!env.log.narrowing_signs.empty()) ReportLowPrecision(env, gap);
  return ProbeOutcome{.clears = false};
}

}  // namespace

const Probe kPrecision = {.name = "precision",
                          .activity = "measuring precision",
                          .covers = {"precision-downgrade"},
                          .run = ProbePrecision};

}  // namespace scrutineer::dynamic
