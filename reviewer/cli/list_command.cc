#include <fmt/format.h>

#include "reviewer/cli/commands.h"
#include "reviewer/cli/filter.h"
#include "reviewer/cli/flags.h"
#include "reviewer/cli/output.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/render/json.h"
#include "reviewer/render/words.h"
#include "rules/judge.h"
#include "support/text.h"

namespace scrutineer::cli {
namespace {

constexpr int kLargestPage = 1000;

struct ListFlags {
  v1::ListReviewsRequest request;
  std::string page_token;
  bool all = false;
  bool deleted = false;
  Format format = Format::kText;
  BackendFlags backend;
};

std::string Standing(const v1::Review& review) {
  if (review.state() == v1::REVIEW_STATE_QUEUED) return "queued";
  if (review.state() == v1::REVIEW_STATE_RUNNING) return "running";
  const std::string verdict = render::VerdictName(review.verdict());
  return review.resolved() ? verdict + " -> " + render::VerdictName(review.outcome()) : verdict;
}

std::vector<std::string> RowOf(const v1::Review& review) {
  std::vector<std::string> reasons;
  for (const v1::Finding& finding : review.findings()) {
    if (rules::Blocks(finding)) reasons.push_back(finding.rule_id());
  }
  if (review.has_failure()) reasons.push_back(render::CauseName(review.failure().cause()));
  return {review.id(),
          LocalTime(review.create_time()),
          Standing(review),
          review.task_name(),
          review.author(),
          review.submission_name(),
          review.timing().speedup() > 0 ? fmt::format("{:.2f}x", review.timing().speedup()) : "",
          fmt::format("{}", fmt::join(reasons, ", "))};
}

ExitCode FinishList(const std::vector<std::vector<std::string>>& rows, const std::string& next_page,
                    Format format) {
  if (format == Format::kText) {
    if (rows.size() > 1) Print(Table(rows));
    if (rows.size() == 1) fmt::print(stderr, "No review matches.\n");
  }
  if (!next_page.empty()) {
    fmt::print(stderr, "There are more: add --all, or --page-token {}\n",
               render::Printable(next_page));
  }
  return kExitPassed;
}

ExitCode ListDeleted(reviewer::Backend& backend, const ListFlags& flags) {
  if (flags.request.filter().ByteSizeLong() > 0 || flags.format == Format::kSarif) {
    return absl::InvalidArgumentError("--deleted takes no filter, and prints text or JSON");
  }
  v1::ListDeletionsRequest request;
  request.set_page_size(flags.request.page_size());
  request.set_page_token(ValidUtf8(flags.page_token));
  std::vector<std::vector<std::string>> rows = {{"ID", "DELETED", "VERDICT", "BY", "WHY"}};
  do {
    ASSIGN_OR_RETURN(const v1::ListDeletionsResponse page, backend.ListDeletions(request));
    for (const v1::Deletion& record : page.deletions()) {
      if (flags.format == Format::kJson) Print(render::RenderJson(record));
      rows.push_back({record.id(), LocalTime(record.delete_time()),
                      render::VerdictName(record.verdict()), record.deleter(), record.reason()});
    }
    request.set_page_token(page.next_page_token());
  } while (flags.all && !request.page_token().empty());
  return FinishList(rows, request.page_token(), flags.format);
}

ExitCode List(const ListFlags& flags) {
  ASSIGN_OR_RETURN(const auto backend, flags.backend.Open());
  if (flags.deleted) return ListDeleted(*backend, flags);
  v1::ListReviewsRequest request = flags.request;
  request.set_page_token(ValidUtf8(flags.page_token));
  if (flags.all && request.page_size() == 0) request.set_page_size(kLargestPage);
  std::vector<std::vector<std::string>> rows = {
      {"ID", "SUBMITTED", "VERDICT", "TASK", "AUTHOR", "FILE", "SPEEDUP", "WHY"}};
  ReviewPrinter printer(flags.format, false);
  do {
    ASSIGN_OR_RETURN(const v1::ListReviewsResponse page, backend->List(request));
    for (const v1::Review& brief : page.reviews()) {
      if (flags.format == Format::kText) {
        rows.push_back(RowOf(brief));
        continue;
      }
      absl::StatusOr<v1::Review> review = reviewer::GetReview(*backend, brief.id());
      // It may be damaged, or have been deleted just now.
      if (absl::IsDataLoss(review.status()) || absl::IsNotFound(review.status())) {
        PrintError(review.status(), brief.id());
        review = brief;
      }
      RETURN_IF_ERROR(review.status());
      printer.Add({*std::move(review)});
    }
    request.set_page_token(page.next_page_token());
  } while (flags.all && !request.page_token().empty());
  printer.Finish();
  return FinishList(rows, request.page_token(), flags.format);
}

}  // namespace

void AddListCommand(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("list", "List stored reviews, newest first");
  command.footer(R"(Examples:
  scrutineer list --verdict flagged --open
  scrutineer list --rule result-caching --task gru --since 7d --all --format json)");
  ListFlags& flags = Bind(command, List);
  AddFormatFlag(command, flags.format);
  AddCount(
      command, "-n,--limit,--page-size", 0, INT32_MAX,
      [&](int64_t size) { flags.request.set_page_size(static_cast<int>(size)); },
      "Reviews on a page (50; at most 1000)");
  command.add_option("--page-token", flags.page_token, "Go on where a page ended")
      ->type_name("TOKEN");
  command.add_flag("--all", flags.all, "Every page");
  command.add_flag("--deleted", flags.deleted, "List the records of deleted reviews instead");
  AddFilterFlags(command, *flags.request.mutable_filter());
  flags.backend.AddTo(command);
}

}  // namespace scrutineer::cli
