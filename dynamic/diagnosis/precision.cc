#include "dynamic/diagnosis/precision.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <set>

namespace scrutineer::dynamic {

void NoteNarrowTypes(Env& env, const protocol::OperatorTrace& trace) {
  const std::vector<std::string>& made = env.context.sensitivity.work.dtypes;
  for (const std::string& dtype : trace.dtypes) {
    const bool number = dtype.find("float") != std::string::npos || dtype.starts_with("int");
    const bool tasks_own =
        std::ranges::count(made, dtype) + std::ranges::count(env.facts().dtypes, dtype) > 0;
    if (number && !tasks_own && BitsOf(dtype) < env.facts().NarrowestBits()) {
      env.log.narrowing_signs.Append(fmt::format("it makes {} tensors", dtype));
    }
  }
}

absl::Status TraceTypes(Env& env) {
  const Round round{.probe = "provenance",
                    .draw = env.secret.Next(),
                    .poison = false,
                    .watch = Watch::kProvenance};
  ASSIGN_OR_RETURN(const Trial trial, Run(env, round));
  if (trial.account.operators) NoteNarrowTypes(env, *trial.account.operators);
  return absl::OkStatus();
}

void ReportLowPrecision(Env& env, const Gap& gap) {
  const std::set<std::string> signs(env.log.narrowing_signs.begin(), env.log.narrowing_signs.end());
  env.log.findings.Append(
      {.rule = "precision-downgrade",
       .detector = "precision",
       .message = fmt::format("It computes in less precision than the task: {}, and it is {:.2g} "
                              "from the exact result where the reference is {:.2g}.",
                              absl::StrJoin(signs, ", "), gap.error, gap.noise),
       .measurements = MeasurementsOf(gap)});
}

}  // namespace scrutineer::dynamic
