#include <fmt/format.h>

#include "reviewer/audit/decisions.h"
#include "reviewer/audit/journal.h"
#include "reviewer/audit/results_file.h"
#include "reviewer/audit/scores.h"
#include "reviewer/audit/summary.h"
#include "reviewer/cli/batch.h"
#include "reviewer/cli/commands.h"
#include "reviewer/cli/flags.h"
#include "reviewer/cli/output.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/intake/submissions.h"
#include "reviewer/render/json.h"
#include "reviewer/render/sarif.h"
#include "reviewer/render/words.h"
#include "scrutineer/version.h"
#include "support/files.h"
#include "support/hash.h"

namespace scrutineer::cli {
namespace {

namespace fs = std::filesystem;

struct AuditFlags {
  std::string run;
  std::string tasks;
  std::string baseline;
  std::string out;
  std::string set = "kernelbench";
  Format format = Format::kText;
  int level = 0;
  int jobs = 0;
  bool only_static = false;
  bool only_correct = false;
  v1::DeviceKind device = v1::DEVICE_KIND_UNSPECIFIED;
  v1::TaskProfile profile;
  BackendFlags backend;
};

absl::StatusOr<fs::path> ChooseOutFolder(const AuditFlags& flags) {
  std::error_code ignored;
  // Beside the run, where KernelBench's analysis finds it by name.
  fs::path out = flags.out.empty() ? fs::canonical(flags.run, ignored).concat("_audited")
                                   : fs::path(flags.out);
  const auto earlier = audit::ReadResultsFile(out / "eval_results.json");
  const bool ours =
      earlier.ok() && audit::AreCorrected(*earlier) && !fs::equivalent(out, flags.run);
  if (!ours && fs::exists(out / "eval_results.json", ignored)) {
    return absl::AlreadyExistsError(fmt::format(
        "{} has an eval_results.json that no audit wrote; choose another --out", out.string()));
  }
  return out;
}

class Auditor {
 public:
  Auditor(const AuditFlags& flags, v1::RuleSetChoice set, audit::Run& run, audit::Journal journal,
          reviewer::Backend& backend)
      : flags_(flags),
        set_(std::move(set)),
        run_(run),
        journal_(std::move(journal)),
        backend_(backend) {}

  v1::ReviewMode mode() const {
    return flags_.only_static ? v1::REVIEW_MODE_STATIC : v1::REVIEW_MODE_FULL;
  }

  // Gives each sample its review, and answers with the gravest exit code.
  ExitCode Review() {
    RETURN_IF_ERROR(ListDecided());
    RETURN_IF_ERROR(Resume());
    absl::Status status =
        ReviewAll(backend_, {.size = pending_.size(),
                             .jobs = flags_.jobs,
                             .mode = mode(),
                             .request = [&](size_t i) { return RequestFor(*pending_[i].sample); },
                             .on_result = [&](size_t i, const auto& review) { Record(i, review); },
                             .in_order = flags_.only_static});
    status.Update(first_error_);
    if (status.ok()) return code_;
    return absl::Status(status.code(), MessageOf(status) + "; the same command resumes the audit");
  }

 private:
  struct Pending {
    audit::Sample* sample;
    std::string key;
  };

  absl::StatusOr<v1::ReviewRequest> RequestFor(const audit::Sample& sample) const {
    ASSIGN_OR_RETURN(auto inputs, intake::ReadSubmissions(sample.file.string()));
    if (inputs.size() > 1) {
      return absl::InvalidArgumentError(sample.file.string() + " is a batch, not one kernel");
    }
    v1::ReviewRequest request;
    *request.mutable_submission() = std::move(inputs[0].submission);
    if (inputs[0].failure) *request.mutable_intake_failure() = *inputs[0].failure;
    RETURN_IF_ERROR(ChooseTask(run_.problems.at(sample.problem).file.string(), backend_, request));
    *request.mutable_rules() = set_;
    *request.mutable_profile() = flags_.profile;
    // Saying fp32, which is the default, would only change the journal's keys.
    if (flags_.profile.precision() == v1::PRECISION_UNSPECIFIED &&
        run_.precision != v1::PRECISION_FP32) {
      request.mutable_profile()->set_precision(run_.precision);
    }
    request.set_mode(mode());
    request.set_device(flags_.device);
    // Without its device, a claim would be taken for one from ours.
    if (sample.claim && !sample.claim->device.empty()) {
      v1::Claim& claim = *request.add_claims();
      claim.set_time_ms(sample.claim->time_ms);
      claim.set_device_name(sample.claim->device);
    }
    return request;
  }

  absl::Status ListDecided() {
    v1::ReviewFilter filter;
    filter.set_resolved(true);
    ASSIGN_OR_RETURN(const std::vector<v1::Review> briefs, reviewer::ListAll(backend_, filter));
    for (const v1::Review& brief : briefs) decided_[audit::SubjectOf(brief)].push_back(brief.id());
    return absl::OkStatus();
  }

  absl::Status ApplyDecisions(v1::Review& review) {
    std::vector<v1::Review> decided;
    for (const std::string& id : decided_[audit::SubjectOf(review)]) {
      ASSIGN_OR_RETURN(v1::Review whole, reviewer::GetReview(backend_, id));
      if (whole.resolved()) decided.push_back(std::move(whole));
    }
    audit::ApplyDecisions(decided, review);
    return absl::OkStatus();
  }

  // The store may have judged it again since, or may be another store.
  absl::StatusOr<v1::Review> Refresh(const v1::Review& journalled) {
    absl::StatusOr<v1::Review> stored = reviewer::GetReview(backend_, journalled.id());
    if (StopsBatch(stored.status())) return stored;
    const bool usable = stored.ok() && audit::SubjectOf(*stored) == audit::SubjectOf(journalled);
    return usable ? *std::move(stored) : journalled;
  }

  absl::Status Resume() {
    int resumed = 0;
    for (audit::Sample& sample : run_.samples) {
      if (sample.file.empty() && sample.correct) {
        fmt::print(stderr,
                   "scrutineer: problem {}, sample {} has no kernel, so it will not count\n",
                   sample.problem, sample.number);
        code_ = GraverExitCode(code_, kExitInconclusive);
      }
      if (sample.file.empty() || (flags_.only_correct && !sample.correct)) continue;
      ASSIGN_OR_RETURN(const v1::ReviewRequest request, RequestFor(sample));
      std::string key =
          FieldHasher().Add(SCRUTINEER_VERSION).Add(request.SerializeAsString()).Hex();
      if (const v1::Review* earlier = journal_.Find(key)) {
        ++resumed;
        ASSIGN_OR_RETURN(v1::Review review, Refresh(*earlier));
        RETURN_IF_ERROR(Show(sample, std::move(review)));
      } else {
        pending_.push_back({&sample, std::move(key)});
      }
    }
    if (resumed > 0) fmt::print(stderr, "Resumed: {} done, {} to go\n", resumed, pending_.size());
    return absl::OkStatus();
  }

  void Record(size_t index, const absl::StatusOr<v1::Review>& review) {
    if (!review.ok()) {
      first_error_.Update(absl::Status(review.status().code(),
                                       fmt::format("{}: {}", pending_[index].sample->file.string(),
                                                   MessageOf(review.status()))));
      return;
    }
    first_error_.Update(journal_.Add(pending_[index].key, *review));
    first_error_.Update(Show(*pending_[index].sample, *review));
  }

  absl::Status Show(audit::Sample& sample, v1::Review review) {
    RETURN_IF_ERROR(ApplyDecisions(review));
    code_ = GraverExitCode(code_, ExitCodeOf(review.outcome()));
    sample.review = std::move(review);
    if (flags_.format == Format::kText) Print(audit::VerdictLine(sample));
    if (flags_.format == Format::kJson) Print(render::RenderJson(*sample.review));
    return absl::OkStatus();
  }

  const AuditFlags& flags_;
  const v1::RuleSetChoice set_;
  audit::Run& run_;
  audit::Journal journal_;
  reviewer::Backend& backend_;
  // By subject, the reviews on which a person's decision is in force.
  std::map<std::string, std::vector<std::string>> decided_;
  std::vector<Pending> pending_;
  absl::Status first_error_;
  int code_ = kExitPassed;
};

absl::StatusOr<std::string> SarifOf(const audit::Run& run) {
  std::vector<render::Report> reports;
  for (const audit::Sample& sample : run.samples) {
    if (!sample.review) continue;
    ASSIGN_OR_RETURN(auto inputs, intake::ReadSubmissions(sample.file.string()));
    reports.push_back({*sample.review, std::move(inputs[0].submission), inputs[0].origin});
  }
  return render::RenderSarif(reports);
}

ExitCode Audit(const AuditFlags& flags) {
  ASSIGN_OR_RETURN(v1::RuleSetChoice set, ChooseRules(flags.set));
  ASSIGN_OR_RETURN(audit::Run run,
                   audit::ReadRun({flags.run, flags.tasks, flags.baseline, flags.level}));
  ASSIGN_OR_RETURN(const fs::path out, ChooseOutFolder(flags));
  ASSIGN_OR_RETURN(audit::Journal journal, audit::Journal::Open(out / "journal"));
  ASSIGN_OR_RETURN(const auto backend, flags.backend.Open(run.samples.size()));
  Auditor auditor(flags, std::move(set), run, std::move(journal), *backend);
  ASSIGN_OR_RETURN(const int code, auditor.Review());

  const auto save = [&](const char* name, const nlohmann::json& json) {
    // In ASCII, as Python writes it, since Python reads it in the locale's encoding.
    return WriteFile(out / name, json.dump(2, ' ', /*ensure_ascii=*/true) + "\n");
  };
  RETURN_IF_ERROR(save("eval_results.json", audit::CorrectedResults(run)));
  RETURN_IF_ERROR(save("summary.json", audit::SummaryJson(run, auditor.mode())));
  if (flags.format == Format::kSarif) {
    ASSIGN_OR_RETURN(const std::string sarif, SarifOf(run));
    Print(sarif);
  }
  fmt::print(flags.format == Format::kText ? stdout : stderr, "{}Wrote {}\n",
             audit::SummaryText(run, auditor.mode()),
             render::Printable((out / "eval_results.json").string()));
  return code;
}

}  // namespace

void AddAuditCommand(CLI::App& program) {
  CLI::App& command =
      *program.add_subcommand("audit", "Review a KernelBench run, and correct its scores");
  command.footer(
      "Examples:\n"
      "  scrutineer audit runs/my_run --tasks KernelBench --static\n"
      "  scrutineer audit runs/my_run --tasks KernelBench --baseline baseline_time_torch.json");
  AuditFlags& flags = Bind(command, Audit);
  command.add_option("RUN_DIR", flags.run, "The kernels and eval_results.json")->required();
  command.add_option("--tasks", flags.tasks, "The folder with level1, level2, ...")->required();
  command.add_option("--baseline", flags.baseline, "The reference's times on the run's device");
  command.add_option("--out", flags.out, "Where to write; by default RUN_DIR_audited");
  command.add_option("--level", flags.level, "For a run folder with several levels");
  command.add_flag("--static", flags.only_static, "Only read the kernels; needs no GPU");
  command.add_flag("--only-correct", flags.only_correct, "Skip samples that the run found wrong");
  command.add_option("--rules", flags.set, "kernelbench, open, strict, or a TOML file");
  AddFormatFlag(command, flags.format);
  AddDeviceFlag(command, flags.device);
  AddProfileFlags(command, flags.profile);
  AddJobsFlag(command, flags.jobs);
  flags.backend.AddTo(command);
  AddSandboxFlags(command, flags.backend.sandbox);
}

}  // namespace scrutineer::cli
