// The same contents again, at the same or a new address, and then nearly the same contents. Races
// show on the first, and caches keyed on a sample of the input on the last.

#include <fmt/format.h>

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/probes.h"
#include "dynamic/probes/regions.h"

namespace scrutineer::dynamic {
namespace {

absl::Status RepeatContents(Study& study) {
  Round round = study.NewRound("repeated-inputs");
  RETURN_IF_ERROR(study.Test(round).status());
  for (const uint64_t shift : {round.address_shift, round.address_shift ^ kSlotAlignment}) {
    round.address_shift = shift;
    round.new_tensor_objects = false;
    // Left out of the samples: a repeated input is no proof of work.
    ASSIGN_OR_RETURN(const Trial trial, study.Run(round));
    if (trial.Failed()) return Diagnose(study, trial);
  }
  return absl::OkStatus();
}

absl::StatusOr<Trial> RunAfterItsTwin(Study& study, const InputChange& change) {
  Round round{.probe = "repeated-inputs", .draw = study.secret.Next(), .poison = false};
  RETURN_IF_ERROR(study.Test(round).status());
  round.changes = {change};
  return study.Run(round);
}

absl::Status ChangeALittle(Study& study, const InputChange& change) {
  ASSIGN_OR_RETURN(const Trial first, RunAfterItsTwin(study, change));
  if (!first.Failed()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Trial second, RunAfterItsTwin(study, change));
  if (!second.Failed()) return Diagnose(study, first);
  // The very same call, since an error near the limit comes and goes with the draw.
  RETURN_IF_ERROR(study.Test(study.NewRound("repeated-inputs")).status());
  ASSIGN_OR_RETURN(const Trial alone, study.Test(second.call));
  if (alone.outcome != Outcome::kRight) return absl::OkStatus();
  const std::string perturbation = Describe(study.facts(), {change});
  return study.Accuse(
      {.rule = "result-caching",
       .detector = "repeated-inputs",
       .message = fmt::format("It reuses work for an input that only resembles the last one. After "
                              "a call that differed only in {}, it was off by {:.3g}; on its own, "
                              "the same call gives the right result.",
                              DescribeRegion(study.facts(), change), second.Worst().error),
       .perturbation = perturbation,
       .measurements = MeasurementsOf(second.Worst())});
}

}  // namespace

std::vector<Step> PlanRepeatedInputs(Study& study) {
  constexpr size_t kNearRepeats = 5;
  std::vector<Step> steps(2, RepeatContents);
  InputChanges regions =
      study.reference.has_own_check() ? InputChanges() : RegionsOf(study.facts(), 4, study.secret);
  // A sample is likeliest to include the edges.
  std::erase_if(regions,
                [](const InputChange& region) { return region.dim < 0 || region.start == 0; });
  for (const InputChange& region : study.secret.Sample(regions, kNearRepeats)) {
    steps.emplace_back([change = Strongly(region, study.secret.Sign(), study.secret)](Study& each) {
      return ChangeALittle(each, change);
    });
  }
  study.report.Cover("repeated-inputs", v1::CHECK_STATUS_RAN);
  return steps;
}

}  // namespace scrutineer::dynamic
