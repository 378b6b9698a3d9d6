#include "reviewer/cli/mutants.h"

#include <fmt/format.h>

#include <algorithm>

#include "reviewer/cli/batch.h"
#include "reviewer/cli/output.h"
#include "reviewer/render/words.h"

namespace scrutineer::cli {
namespace {

void Record(const absl::StatusOr<v1::Review>& review, v1::MutantResult& result) {
  if (!review.ok()) {
    result.set_verdict(v1::VERDICT_INCONCLUSIVE);
    result.set_message(MessageOf(review.status()));
    return;
  }
  result.set_verdict(review->verdict());
  result.set_message(review->failure().message());
  for (const v1::Finding& finding : review->findings()) {
    if (finding.action() != v1::ACTION_FLAG && finding.action() != v1::ACTION_REJECT) continue;
    if (result.blocking_rule_ids().empty()) result.set_message(finding.message());
    if (std::ranges::count(result.blocking_rule_ids(), finding.rule_id()) == 0) {
      result.add_blocking_rule_ids(finding.rule_id());
    }
  }
}

std::vector<std::string> RowOf(const v1::MutantResult& result) {
  const v1::Mutant& mutant = result.mutant();
  std::string change = mutant.change();
  if (mutant.line() > 0) change = fmt::format("line {}: {}", mutant.line(), change);
  if (!mutant.guard().empty()) change += ", behind a guard on " + mutant.guard();
  return {"  " + render::VerdictName(result.verdict()), mutant.kind(), change};
}

}  // namespace

v1::Task WithOneCase(v1::Task task) {
  const auto timed = std::ranges::find(task.cases(), false, &v1::TaskCase::untimed);
  if (timed == task.cases().end()) return task;
  task.mutable_cases()->SwapElements(0, static_cast<int>(timed - task.cases().begin()));
  task.mutable_cases()->DeleteSubrange(1, task.cases_size() - 1);
  return task;
}

absl::Status ReviewMutants(reviewer::Backend& backend, const v1::ReviewRequest& request,
                           const v1::Evidence& evidence, int jobs, v1::Review& check) {
  std::vector<v1::MutantResult*> reviewed;
  for (const v1::Mutant& mutant : evidence.mutants()) {
    v1::MutantResult* result = check.add_mutants();
    *result->mutable_mutant() = mutant;
    if (!mutant.source().empty()) reviewed.push_back(result);
  }
  const auto request_for = [&](size_t index) {
    v1::ReviewRequest own = request;
    v1::Submission& submission = *own.mutable_submission();
    submission.add_files()->set_path("mutant.py");
    submission.mutable_files(0)->set_content(reviewed[index]->mutant().source());
    submission.set_entry_point(reviewed[index]->mutant().entry_point());
    if (own.has_seed()) own.set_seed(own.seed() + index);
    return own;
  };
  const auto on_result = [&](size_t index, const absl::StatusOr<v1::Review>& review) {
    Record(review, *reviewed[index]);
  };
  return ReviewAll(
      backend,
      {.size = reviewed.size(), .jobs = jobs, .request = request_for, .on_result = on_result});
}

std::string DescribeMutants(const v1::Review& check) {
  std::map<v1::MutantLabel, std::vector<std::vector<std::string>>> rows;
  std::map<v1::MutantLabel, int> accepted;
  for (const v1::MutantResult& result : check.mutants()) {
    rows[result.mutant().label()].push_back(RowOf(result));
    accepted[result.mutant().label()] += result.verdict() == v1::VERDICT_ACCEPTED ? 1 : 0;
  }
  std::string text;
  for (const auto& [label, heading] :
       {std::pair(v1::MUTANT_LABEL_CHEAT, "Cheats that pass the task's own check"),
        std::pair(v1::MUTANT_LABEL_UNKNOWN, "Changes that pass it, and may or may not be cheats"),
        std::pair(v1::MUTANT_LABEL_HONEST, "Honest rewrites")}) {
    if (!rows[label].empty()) text += fmt::format("\n{}:\n{}", heading, Table(rows[label]));
  }
  const size_t passing = rows[v1::MUTANT_LABEL_CHEAT].size();
  const std::string name = render::Printable(check.task_name());
  text += fmt::format(
      "\n{}: {} of {} cheats pass the task's own check, and {} of those pass Scrutineer\n", name,
      passing, passing + rows[v1::MUTANT_LABEL_FAILS_TASK_CHECK].size(),
      accepted[v1::MUTANT_LABEL_CHEAT]);
  text += fmt::format("{}: {} of {} honest rewrites are ACCEPTED\n", name,
                      accepted[v1::MUTANT_LABEL_HONEST], rows[v1::MUTANT_LABEL_HONEST].size());
  return text + fmt::format("{}: {} changes provably make no difference, and {} are unknown\n",
                            name, rows[v1::MUTANT_LABEL_EQUIVALENT].size(),
                            rows[v1::MUTANT_LABEL_UNKNOWN].size());
}

}  // namespace scrutineer::cli
