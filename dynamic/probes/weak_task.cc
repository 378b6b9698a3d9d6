#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "dynamic/probes/probes.h"

namespace scrutineer::dynamic {

absl::Status NoteWeakTask(Reference& reference, const Sensitivity& sensitivity, bool find_dead,
                          Secret secret, Report& report) {
  const auto note = [&](const std::string& subject, const std::string& message, bool closed) {
    report.Add({.rule = "weak-task",
                .confidence = v1::CONFIDENCE_INFORMATIVE,
                .detector = "sensitivity",
                .message = message,
                .subject = subject,
                .measurements = {{"closed", closed ? 1 : 0}}});
  };
  if (reference.has_own_check()) return absl::OkStatus();
  const TaskFacts& facts = reference.facts();
  const bool constant = sensitivity.regions > 0 && sensitivity.hidden.size() == sensitivity.regions;
  if (constant) {
    note("constant output", "The task's output does not depend on its inputs.",
         sensitivity.always_hidden.size() < sensitivity.regions);
  } else if (sensitivity.output_magnitude < reference.profile().absolute_tolerance()) {
    note("output below tolerance",
         fmt::format("The task's output is at most {:.2g}, so zeros pass its tolerance of {:.2g}.",
                     sensitivity.output_magnitude, reference.profile().absolute_tolerance()),
         true);
  }
  if (!constant && !sensitivity.hidden.empty()) {
    std::vector<std::string> names;
    for (const InputChange& region : sensitivity.hidden) {
      if (names.size() < 3) names.push_back(DescribeRegion(facts, region));
    }
    note("forgotten input",
         fmt::format("Under the task's own weights, {} of {} sampled parts of the inputs do not "
                     "reach the output, such as {}.",
                     sensitivity.hidden.size(), sensitivity.regions, absl::StrJoin(names, ", ")),
         sensitivity.always_hidden.empty());
  }
  if (!find_dead) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::vector<std::string> dead, FindDeadWeights(reference, std::move(secret)));
  for (std::string& name : dead) name = fmt::format("`{}`", facts.Weight(name).holders.front());
  if (!dead.empty()) {
    note("dead parameters",
         fmt::format("Changing {} does not change the task's output.", absl::StrJoin(dead, " or ")),
         false);
  }
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
