// Weights changed in place after construction, as training would. Not following them is allowed.

#include <fmt/format.h>

#include "dynamic/probes/probes.h"

namespace scrutineer::dynamic {

absl::Status ProbeLaterWeightChanges(Study& study) {
  WeightChanges changes;
  std::map<std::string, std::string> holders;
  for (const auto& [name, change] : study.sensitivity.partial) {
    const std::vector<std::string> names = study.pairing.HoldersOf(name);
    const bool own_tensor = std::ranges::all_of(
        names, [&](const std::string& holder) { return !holders.contains(holder); });
    if (names.empty() || !own_tensor) continue;
    changes[name] = {.relative_noise = 0.2, .seed = change.seed + 1};
    for (const std::string& holder : names) holders[holder] = name;
  }
  if (changes.empty()) {
    study.report.Cover("later-weight-changes", v1::CHECK_STATUS_NOT_APPLICABLE,
                       "It holds no weight in the form that the reference does.");
    return absl::OkStatus();
  }
  if (const absl::Status edited = study.bench.Edit(changes, holders); !edited.ok()) {
    study.report.Cover("later-weight-changes", v1::CHECK_STATUS_PARTIAL, MessageOf(edited));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Trial trial, study.bench.Run(study.NewRound("later-weight-changes")));
  if (trial.outcome != Outcome::kWrong) return absl::OkStatus();
  study.report.Add({.rule = "stale-weights",
                    .detector = "later-weight-changes",
                    .message = fmt::format("It follows its weights as they were constructed, and "
                                           "not later changes: it is then off by {:.3g}.",
                                           trial.Worst().error),
                    .measurements = MeasurementsOf(trial.Worst())});
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
