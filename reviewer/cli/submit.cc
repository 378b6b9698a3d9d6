#include "reviewer/cli/submit.h"

#include <fmt/format.h>

#include <map>

#include "reviewer/cli/batch.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/intake/tasks.h"
#include "reviewer/render/sarif.h"
#include "reviewer/render/words.h"
#include "support/files.h"
#include "support/text.h"

namespace scrutineer::cli {
namespace {

// All of a request that its submission does not decide.
absl::StatusOr<v1::ReviewRequest> TermsFor(const std::string& task, const SubmitFlags& flags,
                                           const v1::RuleSetChoice& rules,
                                           reviewer::Backend& backend) {
  if (task.empty() && flags.mode != v1::REVIEW_MODE_STATIC) {
    return absl::InvalidArgumentError("--task is required; `scrutineer task list` shows the names");
  }
  v1::ReviewRequest request;
  *request.mutable_rules() = rules;
  RETURN_IF_ERROR(ChooseTask(task, backend, request));
  if (!flags.task_settings.empty() && request.has_task_name()) {
    v1::GetTaskRequest named;
    named.set_name(request.task_name());
    ASSIGN_OR_RETURN(*request.mutable_task(), backend.GetTask(named));
  }
  if (!flags.task_settings.empty() && request.has_task()) {
    RETURN_IF_ERROR(intake::ApplyTaskSettings(flags.task_settings, *request.mutable_task()));
  }
  if (flags.profile.ByteSizeLong() > 0) *request.mutable_profile() = flags.profile;
  request.set_mode(flags.mode);
  request.set_device(flags.device);
  request.set_no_store(flags.backend.no_store);
  if (flags.seed) request.set_seed(*flags.seed);
  return request;
}

v1::ReviewRequest RequestFor(const intake::Input& input, const SubmitFlags& flags,
                             v1::ReviewRequest request) {
  *request.mutable_submission() = input.submission;
  if (input.failure && !request.has_intake_failure()) {
    *request.mutable_intake_failure() = *input.failure;
  }
  request.set_author(ValidUtf8(input.author.empty() ? flags.author : input.author));
  for (v1::Claim claim : input.claims.empty() ? flags.claims : input.claims) {
    if (claim.device_name().empty()) claim.set_device_name(ValidUtf8(flags.claimed_device));
    *request.add_claims() = std::move(claim);
  }
  return request;
}

// Stands in for the review of a request that was refused, so that later results keep their places.
v1::Review Unreviewed(const intake::Input& input, const absl::Status& refusal) {
  v1::Review review;
  review.set_state(v1::REVIEW_STATE_DONE);
  review.set_submission_name(input.submission.entry_file());
  review.set_verdict(input.failure ? v1::VERDICT_INVALID : v1::VERDICT_INCONCLUSIVE);
  review.set_outcome(review.verdict());
  v1::Failure& failure = *review.mutable_failure();
  failure.set_cause(v1::FAILURE_CAUSE_CHECK_INCOMPLETE);
  failure.set_stage(v1::STAGE_INTAKE);
  failure.set_message(ValidUtf8("it was not reviewed: " + MessageOf(refusal)));
  failure.set_retryable(absl::IsResourceExhausted(refusal));
  if (input.failure) failure = *input.failure;
  return review;
}

// Prints each result as it comes, and keeps the score.
class Results {
 public:
  explicit Results(const SubmitFlags& flags)
      : flags_(flags), printer_(flags.format, flags.verbose) {}

  // A file that could not be read has no place among them.
  void Miss(const absl::Status& status) {
    PrintError(status);
    code_ = kExitUsage;
    complete_ = false;
  }

  void Add(intake::Input& input, const absl::StatusOr<v1::Review>& answer);
  ExitCode Finish(const absl::Status& status, size_t inputs);

 private:
  const SubmitFlags& flags_;
  ReviewPrinter printer_;
  std::vector<render::Report> for_sarif_file_;
  std::map<v1::Verdict, int> verdicts_;
  int code_ = kExitPassed;
  bool complete_ = true;
};

std::string Tally(const std::map<v1::Verdict, int>& verdicts) {
  std::vector<std::string> parts;
  parts.reserve(verdicts.size());
  for (const auto& [verdict, count] : verdicts) {
    parts.push_back(fmt::format("{} {}", count, render::VerdictName(verdict)));
  }
  return fmt::format("\n{}\n", fmt::join(parts, ", "));
}

void Results::Add(intake::Input& input, const absl::StatusOr<v1::Review>& answer) {
  if (!answer.ok()) {
    PrintError(answer.status(), input.origin.Describe());
    code_ = kExitUsage;
    // A mistake of the command's own, unless it is one line's.
    complete_ &= input.origin.line > 0;
    // A lone file has no later result to shift.
    if (input.origin.line == 0 && flags_.files.size() == 1) return;
  }
  render::Report report{answer.ok() ? *answer : Unreviewed(input, answer.status()),
                        std::move(input.submission), input.origin};
  ++verdicts_[report.review.verdict()];
  code_ = GraverExitCode(code_, ExitCodeOf(report.review.verdict()));
  if (!flags_.sarif_file.empty()) for_sarif_file_.push_back(report);
  printer_.Add(std::move(report));
}

ExitCode Results::Finish(const absl::Status& status, size_t inputs) {
  complete_ &= status.ok();
  printer_.Finish(complete_);
  if (!flags_.sarif_file.empty()) {
    RETURN_IF_ERROR(WriteFile(std::filesystem::absolute(flags_.sarif_file),
                              render::RenderSarif(for_sarif_file_, complete_)));
  }
  RETURN_IF_ERROR(status);
  if (flags_.format == Format::kText && inputs > 1 && !verdicts_.empty()) Print(Tally(verdicts_));
  return code_;
}

}  // namespace

void SubmitFlags::AddTo(CLI::App& command) {
  command
      .add_option("FILE", files,
                  "Python, a folder, a tool call, Markdown, JSON Lines, or - for standard input")
      ->type_name("")
      ->required();
  command.add_option("--task", task, "A task's name, or the path of its file or folder")
      ->type_name("TASK");
  command.add_option("--rules", rules, "kernelbench (the default), open, strict, or a TOML file")
      ->type_name("SET");
  AddFormatFlag(command, format);
  command.add_option("--sarif-file", sarif_file, "Also write the results there, as SARIF")
      ->type_name("FILE");
  command.add_flag("-v,--verbose", verbose, "Also show each check, kernel and stage");
  AddJobsFlag(command, jobs);
  command.add_option("--entry", reading.entry_point, "The class or function to call (ModelNew)")
      ->type_name("NAME");
  command.add_option("--entry-file", reading.entry_file, "In a folder, the file to load")
      ->type_name("FILE");
  command.add_option("--author", author, "Whose work it is (yours)")->type_name("NAME");
  command.add_option("--task-settings", task_settings, "A task.toml to apply on top of the task")
      ->type_name("FILE");
  command.add_flag("--no-store", backend.no_store,
                   "Do not keep the reviews, here or on the server");
  AddProfileFlags(command, profile);
  backend.AddTo(command);
}

ExitCode SubmitFiles(const SubmitFlags& flags) {
  if (std::ranges::count(flags.files, "-") > 1) {
    return absl::InvalidArgumentError("standard input can be read only once; name - once");
  }
  Results results(flags);
  std::vector<intake::Input> inputs;
  for (const std::string& file : flags.files) {
    auto read = intake::ReadSubmissions(file, flags.reading);
    if (read.ok()) {
      std::ranges::move(*read, std::back_inserter(inputs));
    } else {
      results.Miss(read.status());
    }
  }
  if (inputs.empty()) return kExitUsage;
  ASSIGN_OR_RETURN(const v1::RuleSetChoice rules, ChooseRules(flags.rules));
  ASSIGN_OR_RETURN(const auto backend, flags.backend.Open(inputs.size()));

  // By task, so that each is read once. A mistake on the command line stops everything, and one
  // on a line of a batch only that line.
  std::map<std::string, absl::StatusOr<v1::ReviewRequest>> terms;
  for (intake::Input& input : inputs) {
    if (input.task.empty()) input.task = flags.task;
    if (!terms.contains(input.task))
      terms[input.task] = TermsFor(input.task, flags, rules, *backend);
    if (input.origin.line == 0) RETURN_IF_ERROR(terms[input.task].status());
  }

  const absl::Status status = ReviewAll(
      *backend, {.size = inputs.size(),
                 .jobs = flags.jobs,
                 .mode = flags.mode,
                 .request = [&](size_t index) -> absl::StatusOr<v1::ReviewRequest> {
                   ASSIGN_OR_RETURN(v1::ReviewRequest request, terms.at(inputs[index].task));
                   return RequestFor(inputs[index], flags, std::move(request));
                 },
                 .on_result =
                     [&](size_t index, const absl::StatusOr<v1::Review>& review) {
                       results.Add(inputs[index], review);
                     }});
  return results.Finish(status, inputs.size());
}

}  // namespace scrutineer::cli
