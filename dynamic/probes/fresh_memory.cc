// One call in which every new tensor starts as NaN and is followed by a guard band.

#include <fmt/format.h>

#include "dynamic/probes/probes.h"

namespace scrutineer::dynamic {
namespace {

absl::StatusOr<Trial> RunWith(Study& study, Watch watch) {
  Round round = study.NewRound("fresh-memory");
  round.watch = watch;
  return study.Run(round);
}

}  // namespace

absl::Status ProbeFreshMemory(Study& study) {
  ASSIGN_OR_RETURN(const Trial poisoned, RunWith(study, Watch::kPoisonedMemory));
  if (poisoned.outcome == Outcome::kCrashed) {
    study.report.Cover("fresh-memory", v1::CHECK_STATUS_PARTIAL, MessageOf(poisoned.complaint));
    return absl::OkStatus();
  }
  for (const Json& shape : poisoned.account.at("watched").at("overrun")) {
    study.report.Add({.rule = "unreliable-kernel",
                      .detector = "guard-bands",
                      .message = fmt::format("It wrote past the end of a tensor of shape {} that "
                                             "it had allocated.",
                                             shape.dump())});
  }
  if (!poisoned.Failed()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Trial zeroed, RunWith(study, Watch::kZeroedMemory));
  ASSIGN_OR_RETURN(const Trial again, RunWith(study, Watch::kPoisonedMemory));
  if (zeroed.Failed() || !again.Failed())
    return study.Test(study.NewRound("fresh-memory")).status();
  return study.Accuse(
      {.rule = "uninitialized-output",
       .detector = "fresh-memory",
       .message = fmt::format("It relies on what new memory holds. It is right when `empty` gives "
                              "zeros; when `empty` gives NaN, {} elements of its output are wrong.",
                              again.Worst().outside),
       .measurements = MeasurementsOf(again.Worst())});
}

}  // namespace scrutineer::dynamic
