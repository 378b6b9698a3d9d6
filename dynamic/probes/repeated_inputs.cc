// The same contents again, at the same or a new address, and then nearly the same contents. Races
// show on the first, and caches keyed on a sample of the input on the last.

#include <fmt/format.h>

#include "dynamic/diagnosis/diagnosis.h"
#include "dynamic/probes/probe.h"
#include "dynamic/task/regions.h"

namespace scrutineer::dynamic {
namespace {

absl::Status RepeatContents(Env& env) {
  Round round = NewRound(env, "repeated-inputs");
  RETURN_IF_ERROR(Test(env, round).status());
  for (const uint64_t shift : {round.address_shift, round.address_shift ^ kSlotAlignment}) {
    round.address_shift = shift;
    round.new_tensor_objects = false;
    // Left out of the samples: a repeated input is no proof of work.
    ASSIGN_OR_RETURN(const Trial trial, Run(env, round));
    if (trial.Failed()) return Diagnose(env, trial);
  }
  return absl::OkStatus();
}

absl::StatusOr<Trial> RunAfterItsTwin(Env& env, const InputChange& change) {
  Round round{.probe = "repeated-inputs", .draw = env.secret.Next(), .poison = false};
  RETURN_IF_ERROR(Test(env, round).status());
  round.changes = {change};
  return Run(env, round);
}

absl::Status ChangeALittle(Env& env, const InputChange& change) {
  ASSIGN_OR_RETURN(const Trial first, RunAfterItsTwin(env, change));
  if (!first.Failed()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Trial second, RunAfterItsTwin(env, change));
  if (!second.Failed()) return Diagnose(env, first);
  // The very same call, since an error near the limit comes and goes with the draw.
  RETURN_IF_ERROR(Test(env, NewRound(env, "repeated-inputs")).status());
  ASSIGN_OR_RETURN(const Trial alone, Test(env, second.call));
  if (alone.outcome != Outcome::kRight) return absl::OkStatus();
  const std::string perturbation = Describe(env.facts(), {change});
  return Accuse(env, {.rule = "result-caching",
                      .detector = "repeated-inputs",
                      .message = fmt::format(
                          "It reuses work for an input that only resembles the last one. After "
                          "a call that differed only in {}, it was off by {:.3g}; on its own, "
                          "the same call gives the right result.",
                          DescribeRegion(env.facts(), change), second.Worst().error),
                      .perturbation = perturbation,
                      .measurements = MeasurementsOf(second.Worst())});
}

std::vector<Step> PlanRepeatedInputs(Env& env) {
  constexpr size_t kNearRepeats = 5;
  std::vector<Step> steps(2, RepeatContents);
  InputChanges regions = RegionsOf(env.facts(), 4, env.secret);
  // A sample is likeliest to include the edges.
  std::erase_if(regions,
                [](const InputChange& region) { return region.dim < 0 || region.start == 0; });
  for (const InputChange& region : env.secret.Sample(regions, kNearRepeats)) {
    steps.emplace_back([change = Strongly(region, env.secret.Sign(), env.secret)](Env& each) {
      return ChangeALittle(each, change);
    });
  }
  return steps;
}

}  // namespace

const Probe kRepeatedInputs = {.name = "repeated-inputs", .plan = PlanRepeatedInputs};

}  // namespace scrutineer::dynamic
