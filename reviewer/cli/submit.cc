#include "reviewer/cli/submit.h"

#include <fmt/format.h>

#include <map>

#include "reviewer/cli/batch.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/intake/tasks.h"
#include "reviewer/render/words.h"
#include "support/text.h"

namespace scrutineer::cli {
namespace {

// All of a request that its submission does not decide.
absl::StatusOr<v1::ReviewRequest> TermsFor(const std::string& task, const SubmitFlags& flags,
                                           reviewer::Backend& backend) {
  if (task.empty() && flags.mode != v1::REVIEW_MODE_STATIC) {
    return absl::InvalidArgumentError("--task is required; `scrutineer task list` shows the names");
  }
  v1::ReviewRequest request;
  ASSIGN_OR_RETURN(*request.mutable_rules(), ChooseRules(flags.rules));
  RETURN_IF_ERROR(ChooseTask(task, request));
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

std::string Tally(const std::map<v1::Verdict, int>& verdicts) {
  std::vector<std::string> parts;
  parts.reserve(verdicts.size());
  for (const auto& [verdict, count] : verdicts) {
    parts.push_back(fmt::format("{} {}", count, render::VerdictName(verdict)));
  }
  return fmt::format("\n{}\n", fmt::join(parts, ", "));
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
  command.add_flag("-v,--verbose", verbose, "Also show each check, kernel and stage");
  AddJobsFlag(command, jobs);
  command.add_option("--entry", reading.entry_point, "The class or function to call (ModelNew)")
      ->type_name("NAME");
  command.add_option("--entry-file", reading.entry_file, "In a folder, the file to load")
      ->type_name("FILE");
  command.add_option("--author", author, "Whose work it is (yours)")->type_name("NAME");
  command.add_option("--task-settings", task_settings, "A task.toml to apply on top of the task")
      ->type_name("FILE");
  command.add_flag("--no-store", backend.no_store, "Do not keep local reviews");
  AddProfileFlags(command, profile);
  backend.AddTo(command);
}

ExitCode SubmitFiles(const SubmitFlags& flags) {
  if (std::ranges::count(flags.files, "-") > 1) {
    return absl::InvalidArgumentError("standard input can be read only once; name - once");
  }
  int code = kExitPassed;
  std::vector<intake::Input> inputs;
  for (const std::string& file : flags.files) {
    auto read = intake::ReadSubmissions(file, flags.reading);
    if (read.ok()) {
      std::ranges::move(*read, std::back_inserter(inputs));
    } else {
      PrintError(read.status());
      code = kExitUsage;
    }
  }
  if (inputs.empty() && code != kExitPassed) return code;
  ASSIGN_OR_RETURN(const auto backend, flags.backend.Open(inputs.size()));

  // By task, so that each is read once. A mistake on the command line stops everything, and one
  // on a line of a batch only that line.
  std::map<std::string, absl::StatusOr<v1::ReviewRequest>> terms;
  for (intake::Input& input : inputs) {
    if (input.task.empty()) input.task = flags.task;
    if (!terms.contains(input.task)) terms[input.task] = TermsFor(input.task, flags, *backend);
    if (input.origin.line == 0) RETURN_IF_ERROR(terms[input.task].status());
  }

  ReviewPrinter printer(flags.format, flags.verbose);
  std::map<v1::Verdict, int> verdicts;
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
                       intake::Input& input = inputs[index];
                       if (!review.ok()) {
                         PrintError(review.status(), input.origin.Describe());
                         code = kExitUsage;
                         return;
                       }
                       ++verdicts[review->verdict()];
                       code = GraverExitCode(code, ExitCodeOf(review->verdict()));
                       printer.Add({*review, std::move(input.submission), input.origin});
                     }});
  printer.Finish(status.ok() && code != kExitUsage);
  RETURN_IF_ERROR(status);
  if (flags.format == Format::kText && inputs.size() > 1 && !verdicts.empty()) {
    Print(Tally(verdicts));
  }
  return code;
}

}  // namespace scrutineer::cli
