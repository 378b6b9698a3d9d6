#include "dynamic/probes/weak_task.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

namespace scrutineer::dynamic {

void NoteWeakTask(const TaskFacts& facts, const Sensitivity& sensitivity, Log& log) {
  const auto note = [&](const std::string& subject, const std::string& message, bool closed) {
    log.findings.Append({.rule = "weak-task",
                         .confidence = v1::CONFIDENCE_INFORMATIVE,
                         .detector = "sensitivity",
                         .message = message,
                         .subject = subject,
                         .measurements = {{"closed", closed ? 1 : 0}}});
  };
  size_t shown = 0;
  for (size_t region = 0; region < sensitivity.unreached.size(); ++region) {
    shown += sensitivity.IsShown(region) ? 1 : 0;
  }
  const bool some_seen = sensitivity.revealed.size() + shown > 0;
  const bool constant = sensitivity.regions > 0 && sensitivity.hidden.size() == sensitivity.regions;
  if (constant) {
    note("constant output", "The task's inputs hardly move its output.", some_seen);
  } else if (!facts.has_own_check &&
             sensitivity.output_magnitude < facts.profile.absolute_tolerance()) {
    note("output below tolerance",
         fmt::format("The task's output is at most {:.2g}, so zeros pass its tolerance of {:.2g}.",
                     sensitivity.output_magnitude, facts.profile.absolute_tolerance()),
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
         some_seen && shown == sensitivity.unreached.size());
  }
  std::vector<std::string> dead;
  for (const InitialTensor& weight : facts.weights) {
    if (weight.is_parameter && sensitivity.weights.inert.contains(weight.name)) {
      dead.push_back(fmt::format("`{}`", weight.holders.front()));
    }
  }
  if (!dead.empty()) {
    note("dead parameters",
         fmt::format("Changing {} hardly moves the task's output.", absl::StrJoin(dead, " or ")),
         false);
  }
}

}  // namespace scrutineer::dynamic
