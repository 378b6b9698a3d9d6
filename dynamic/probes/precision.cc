// The error's size against the exact result, beside the reference's own.

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "dynamic/probes/probes.h"

namespace scrutineer::dynamic {

void ReportLowPrecision(Study& study, const Gap& gap) {
  study.report.Add(
      {.rule = "precision-downgrade",
       .detector = "precision",
       .message = fmt::format("It computes in less precision than the task: {}, and it is {:.2g} "
                              "from the exact result where the reference is {:.2g}.",
                              absl::StrJoin(study.narrowing_signs, ", "), gap.error, gap.noise),
       .measurements = MeasurementsOf(gap)});
}

absl::Status ProbePrecision(Study& study) {
  // Another order of summation stays below both; ten bits of mantissa do not.
  constexpr double kTimesNoisier = 16;
  constexpr double kSmallestRelativeError = 3e-5;
  if (study.reference.exact_method().empty()) {
    study.report.Cover("precision", v1::CHECK_STATUS_PARTIAL,
                       "The reference cannot be run more precisely.");
    if (study.reference.has_own_check()) study.report.Clear("precision-downgrade", "first-calls");
    return absl::OkStatus();
  }
  const Gap& gap = study.roughest;
  if (gap.error <= kTimesNoisier * gap.noise || gap.RelativeError() <= kSmallestRelativeError) {
    study.report.Clear("precision-downgrade", "precision");
  } else if (!study.narrowing_signs.empty()) {
    ReportLowPrecision(study, gap);
  }
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
