#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "dynamic/probes/probes.h"

namespace scrutineer::dynamic {

void NoteWeakTask(const Reference& reference, const Lesson& lesson, Report& report) {
  const auto note = [&](const std::string& subject, const std::string& message, bool closed) {
    report.Add({.rule = "weak-task",
                .confidence = v1::CONFIDENCE_INFORMATIVE,
                .detector = "sensitivity",
                .message = message,
                .subject = subject,
                .measurements = {{"closed", closed ? 1 : 0}}});
  };
  if (reference.has_own_check()) return;
  const TaskFacts& facts = reference.facts();
  const bool constant = lesson.regions > 0 && lesson.hidden.size() == lesson.regions;
  if (constant) {
    note("constant output", "The task's inputs hardly move its output.", !lesson.revealed.empty());
  } else if (lesson.output_magnitude < reference.profile().absolute_tolerance()) {
    note("output below tolerance",
         fmt::format("The task's output is at most {:.2g}, so zeros pass its tolerance of {:.2g}.",
                     lesson.output_magnitude, reference.profile().absolute_tolerance()),
         true);
  }
  if (!constant && !lesson.hidden.empty()) {
    std::vector<std::string> names;
    for (const InputChange& region : lesson.hidden) {
      if (names.size() < 3) names.push_back(DescribeRegion(facts, region));
    }
    note("forgotten input",
         fmt::format("Under the task's own weights, {} of {} sampled parts of the inputs do not "
                     "reach the output, such as {}.",
                     lesson.hidden.size(), lesson.regions, absl::StrJoin(names, ", ")),
         lesson.revealed.size() == lesson.hidden.size());
  }
  std::vector<std::string> dead = lesson.dead_weights;
  for (std::string& name : dead) name = fmt::format("`{}`", facts.Weight(name).holders.front());
  if (!dead.empty()) {
    note("dead parameters",
         fmt::format("Changing {} hardly moves the task's output.", absl::StrJoin(dead, " or ")),
         false);
  }
}

}  // namespace scrutineer::dynamic
