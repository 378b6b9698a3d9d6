#include <fmt/format.h>

#include "reviewer/cli/batch.h"
#include "reviewer/cli/commands.h"
#include "reviewer/cli/filter.h"
#include "reviewer/cli/flags.h"
#include "reviewer/cli/output.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/render/json.h"
#include "reviewer/render/words.h"
#include "support/text.h"

namespace scrutineer::cli {
namespace {

struct RereviewFlags {
  std::vector<std::string> ids;
  v1::ReviewFilter filter;
  bool all = false;
  std::string rules;
  bool run = false;
  bool preview = false;
  std::optional<uint64_t> seed;
  int jobs = 0;
  Format format = Format::kText;
  BackendFlags backend;
};

absl::StatusOr<v1::RereviewRequest> TermsOf(const RereviewFlags& flags) {
  if (flags.ids.empty() != (flags.all || flags.filter.ByteSizeLong() > 0)) {
    return absl::InvalidArgumentError(
        "choose the reviews by their ids, or else by filters or --all");
  }
  if (flags.seed && !flags.run) return absl::InvalidArgumentError("--seed needs --run");
  v1::RereviewRequest request;
  ASSIGN_OR_RETURN(*request.mutable_rules(), ChooseRules(flags.rules));
  request.set_run(flags.run);
  request.set_preview(flags.preview);
  if (flags.seed) request.set_seed(*flags.seed);
  return request;
}

class Changes {
 public:
  explicit Changes(const RereviewFlags& flags) : flags_(flags) {}

  void Add(const std::string& id, const absl::StatusOr<v1::RereviewResponse>& response) {
    if (!response.ok()) {
      PrintError(response.status(), id);
      code_ = kExitUsage;
      return;
    }
    const v1::Judgement& after = response->after();
    const bool unfinished = after.ran() && after.verdict() == v1::VERDICT_INCONCLUSIVE;
    const bool differs = response->before().verdict() != after.verdict();
    ++judged_;
    if (differs && !unfinished) ++changed_;
    if (unfinished) code_ = GraverExitCode(code_, kExitInconclusive);
    if (flags_.format == Format::kJson) {
      Print(render::RenderJson(*response));
    } else if (differs || unfinished) {
      Print(render::Printable(fmt::format("{}: {} -> {}{}", id, Describe(response->before()),
                                          Describe(after), unfinished ? ", not applied" : "")) +
            "\n");
    }
  }

  int Finish() const {
    if (flags_.format == Format::kText) {
      Print(fmt::format("{} of {} verdicts {}.\n", changed_, judged_,
                        flags_.preview ? "would change" : "changed"));
    }
    return code_;
  }

 private:
  const RereviewFlags& flags_;
  int judged_ = 0;
  int changed_ = 0;
  int code_ = kExitPassed;
};

ExitCode Rereview(const RereviewFlags& flags) {
  ASSIGN_OR_RETURN(const v1::RereviewRequest terms, TermsOf(flags));
  ASSIGN_OR_RETURN(const auto backend, flags.backend.Open());
  std::vector<std::string> ids = flags.ids;
  if (ids.empty()) {
    ASSIGN_OR_RETURN(ids, FinishedIds(*backend, flags.filter));
  }
  Changes changes(flags);
  const int jobs = flags.jobs > 0 ? flags.jobs : DefaultJobs(v1::REVIEW_MODE_FULL);
  RETURN_IF_ERROR(RunAll(ids.size(), jobs, true,
                         [&](size_t index, const Observer& observer) -> absl::StatusOr<Reporter> {
                           v1::RereviewRequest request = terms;
                           request.set_id(ValidUtf8(ids[index]));
                           auto response = backend->Rereview(request, observer);
                           if (StopsBatch(response.status()) ||
                               absl::IsPermissionDenied(response.status())) {
                             return response.status();
                           }
                           return [&, index, response] { changes.Add(ids[index], response); };
                         }));
  return changes.Finish();
}

}  // namespace

void AddRereviewCommand(CLI::App& program) {
  CLI::App& command =
      *program.add_subcommand("rereview", "Judge stored reviews again, keeping the old verdicts");
  command.footer(R"(Examples:
  scrutineer rereview --all --rules our-rules.toml --preview
  scrutineer rereview --task gru --since 7d --rules strict
  scrutineer rereview --verdict inconclusive --run)");
  RereviewFlags& flags = Bind(command, Rereview);
  command.add_option("ID", flags.ids, "The reviews, unless filters choose them")->type_name("");
  command.add_flag("--all", flags.all, "Every finished review");
  command.add_option("--rules", flags.rules, "The rule set (each review's own)")->type_name("SET");
  command.add_flag("--run", flags.run, "Examine the code again, not only the stored evidence");
  command.add_flag("--preview,--dry-run", flags.preview, "Only say which verdicts would change");
  AddSeedFlag(command, flags.seed);
  AddJobsFlag(command, flags.jobs);
  AddFormatFlag(command, flags.format, false);
  AddFilterFlags(command, flags.filter);
  flags.backend.AddTo(command);
  AddSandboxFlags(command, flags.backend.sandbox);
}

}  // namespace scrutineer::cli
