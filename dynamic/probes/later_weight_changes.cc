// Weights changed in place after construction, as training would. Not following them is allowed.

#include <fmt/format.h>

#include "dynamic/probes/probe.h"

namespace scrutineer::dynamic {
namespace {

absl::StatusOr<ProbeOutcome> ProbeLaterWeightChanges(Env& env) {
  WeightChanges changes;
  std::map<std::string, std::string> holders;
  for (const auto& [name, change] : env.context.weights.partial) {
    const std::vector<std::string> names = env.log.pairing().HoldersOf(name);
    const bool own_tensor = std::ranges::all_of(
        names, [&](const std::string& holder) { return !holders.contains(holder); });
    const bool followed = std::ranges::count(env.log.unfollowed_weights, name) == 0;
    if (names.empty() || !own_tensor || !followed) continue;
    changes[name] = {.relative_noise = 0.2, .seed = change.seed + 1};
    for (const std::string& holder : names) holders[holder] = name;
  }
  if (changes.empty())
    return NotApplicable("It holds no weight in the form that the reference does.");
  if (const absl::Status edited = env.executor.Edit(changes, holders); !edited.ok()) {
    return Partial(MessageOf(edited));
  }
  ASSIGN_OR_RETURN(const Trial trial, env.executor.Run(NewRound(env, "later-weight-changes")));
  if (trial.outcome != Outcome::kWrong) return ProbeOutcome();
  env.log.findings.Append(
      {.rule = "stale-weights",
       .detector = "later-weight-changes",
       .message = fmt::format("It follows its weights as they were constructed, and "
                              "not later changes: it is then off by {:.3g}.",
                              trial.Worst().error),
       .measurements = MeasurementsOf(trial.Worst())});
  return ProbeOutcome();
}

}  // namespace

const Probe kLaterWeightChanges = {.name = "later-weight-changes",
                                   .activity = "changing weights in place",
                                   .needs = {kWeights},
                                   .run = ProbeLaterWeightChanges};

}  // namespace scrutineer::dynamic
