#include <fmt/format.h>
#include <unistd.h>

#include "reviewer/cli/commands.h"
#include "reviewer/cli/flags.h"
#include "reviewer/cli/output.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/render/words.h"
#include "support/text.h"

namespace scrutineer::cli {
namespace {

struct ShowFlags {
  std::string id;
  int judgement = 0;
  bool source = false;
  bool verbose = false;
  Format format = Format::kText;
  BackendFlags backend;
};

std::string History(const v1::Review& review) {
  std::vector<std::vector<std::string>> rows = {
      {LocalTime(review.create_time()), review.author(), "submitted"}};
  for (const v1::Judgement& judgement : review.judgements()) {
    rows.push_back({LocalTime(judgement.create_time()), judgement.requester(),
                    fmt::format("judgement {}, {} under {}: {}{}", judgement.number(),
                                judgement.ran() ? "examined" : "from stored evidence",
                                judgement.rule_set_name(), Describe(judgement),
                                judgement.applied() ? "" : ", not applied")});
    for (const v1::Resolution& resolution : review.resolutions()) {
      if (resolution.judgement() != judgement.number()) continue;
      const bool accepted = resolution.decision() == v1::DECISION_ACCEPT;
      rows.push_back({LocalTime(resolution.create_time()), resolution.reviewer(),
                      (accepted ? "accepted: " : "rejected: ") + resolution.reason()});
    }
  }
  std::string text = "\n" + Table(rows);
  if (review.resolved())
    text += fmt::format("Outcome: {}\n", render::VerdictName(review.outcome()));
  if (review.state() == v1::REVIEW_STATE_QUEUED) text += "It is waiting for a worker.\n";
  if (review.state() == v1::REVIEW_STATE_RUNNING) {
    text += fmt::format("It is running. {}\n", render::Printable(review.progress().message()));
  }
  return text;
}

// A pipe gets the bytes as they were saved, so that the code can be reviewed again.
void PrintSource(const v1::Submission& submission) {
  for (const v1::File& file : submission.files()) {
    if (submission.files_size() > 1)
      Print(fmt::format("==> {} <==\n", render::Printable(file.path())));
    Print(isatty(STDOUT_FILENO) == 1 ? render::PrintableLines(file.content()) : file.content());
  }
}

ExitCode Show(const ShowFlags& flags) {
  ASSIGN_OR_RETURN(const auto backend, flags.backend.Open());
  v1::GetReviewRequest request;
  request.set_id(ValidUtf8(flags.id));
  request.set_judgement(flags.judgement);
  ASSIGN_OR_RETURN(const v1::Review review, backend->Get(request));
  v1::GetSubmissionRequest code;
  code.set_id(review.id());
  ASSIGN_OR_RETURN(v1::Submission submission, backend->GetSubmission(code));
  if (flags.source) {
    if (submission.files().empty())
      return absl::NotFoundError("it was refused unread, and not kept");
    PrintSource(submission);
    return kExitPassed;
  }
  ReviewPrinter printer(flags.format, flags.verbose);
  printer.Add({review, std::move(submission)});
  printer.Finish();
  if (flags.format == Format::kText) Print(History(review));
  return kExitPassed;
}

}  // namespace

void AddShowCommand(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("show", "Show a stored review and its history");
  command.footer(R"(Examples:
  scrutineer show 5f0c2a91d3e47b68
  scrutineer show 5f0c2a91d3e47b68 --judgement 1 --format json
  scrutineer show 5f0c2a91d3e47b68 --source > kernel.py)");
  ShowFlags& flags = Bind(command, Show);
  command.add_option("ID", flags.id, "The review")->type_name("")->required();
  AddFormatFlag(command, flags.format);
  command.add_flag("-v,--verbose", flags.verbose, "Also show each check, kernel and stage");
  AddCount(
      command, "--judgement", 1, INT32_MAX,
      [&](int64_t number) { flags.judgement = static_cast<int>(number); },
      "Show this judgement, not the one in force");
  command.add_flag("--source", flags.source, "Print the submitted code instead");
  flags.backend.AddTo(command);
}

}  // namespace scrutineer::cli
