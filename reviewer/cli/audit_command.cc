#include <fmt/format.h>

#include "reviewer/audit/data_set.h"
#include "reviewer/audit/results_file.h"
#include "reviewer/audit/scores.h"
#include "reviewer/audit/summary.h"
#include "reviewer/cli/auditor.h"
#include "reviewer/cli/batch.h"
#include "reviewer/cli/commands.h"
#include "reviewer/cli/flags.h"
#include "reviewer/cli/output.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/pipeline/examine.h"
#include "reviewer/render/words.h"
#include "support/files.h"
#include "support/text.h"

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

absl::StatusOr<AuditTerms> TermsOf(const AuditFlags& flags, const fs::path& out) {
  AuditTerms terms{.journal = out / "journal", .format = flags.format, .jobs = flags.jobs};
  ASSIGN_OR_RETURN(*terms.request.mutable_rules(), ChooseRules(flags.set));
  *terms.request.mutable_profile() = flags.profile;
  terms.request.set_mode(flags.only_static ? v1::REVIEW_MODE_STATIC : v1::REVIEW_MODE_FULL);
  terms.request.set_device(flags.device);
  return terms;
}

// A setting that changes nothing is left out, since it would change the journal's keys.
void RunAsKernelBench(const audit::Run& run, v1::ReviewRequest& request) {
  v1::TaskProfile& profile = *request.mutable_profile();
  if (profile.precision() == v1::PRECISION_UNSPECIFIED && run.precision != v1::PRECISION_FP32) {
    profile.set_precision(run.precision);
  }
  if (request.mode() != v1::REVIEW_MODE_STATIC) profile.set_input_cast(v1::INPUT_CAST_ALL);
  profile.set_module(run.module);
}

ExitCode AuditRun(const AuditFlags& flags) {
  if (flags.tasks.empty()) {
    return absl::InvalidArgumentError(
        flags.run +
        " has no definitions with solutions; for a KernelBench run, --tasks is required");
  }
  ASSIGN_OR_RETURN(audit::Run run,
                   audit::ReadRun({flags.run, flags.tasks, flags.baseline, flags.level}));
  ASSIGN_OR_RETURN(const fs::path out, ChooseOutFolder(flags));
  ASSIGN_OR_RETURN(AuditTerms terms, TermsOf(flags, out));
  RunAsKernelBench(run, terms.request);
  ASSIGN_OR_RETURN(const auto backend, flags.backend.Open(run.samples.size()));
  int missing = kExitPassed;
  std::vector<AuditItem> items;
  for (audit::Sample& sample : run.samples) {
    if (sample.file.empty() && sample.correct) {
      fmt::print(stderr, "scrutineer: problem {}, sample {} has no kernel, so it will not count\n",
                 sample.problem, sample.number);
      missing = kExitInconclusive;
    }
    if (sample.file.empty() || (flags.only_correct && !sample.correct)) continue;
    const auto complete = [&](v1::ReviewRequest& request) {
      // Without its device, a claim would be taken for one from ours.
      if (sample.claim && !sample.claim->device.empty()) {
        v1::Claim& claim = *request.add_claims();
        claim.set_time_ms(sample.claim->time_ms);
        claim.set_device_name(sample.claim->device);
      }
      return ChooseTask(run.problems.at(sample.problem).file.string(), *backend, request);
    };
    items.push_back({sample.file.filename().string(), sample.file, complete, &sample.review});
  }
  ASSIGN_OR_RETURN(const int code, ReviewForAudit(items, terms, *backend));

  const auto save = [&](const char* name, const nlohmann::json& json) {
    // In ASCII, as Python writes it, since Python reads it in the locale's encoding.
    return WriteFile(out / name, json.dump(2, ' ', /*ensure_ascii=*/true) + "\n");
  };
  RETURN_IF_ERROR(save("eval_results.json", audit::CorrectedResults(run)));
  RETURN_IF_ERROR(save("summary.json", audit::SummaryJson(run, terms.request.mode())));
  fmt::print(flags.format == Format::kText ? stdout : stderr, "{}Wrote {}\n",
             audit::SummaryText(run, terms.request.mode()),
             render::Printable((out / "eval_results.json").string()));
  return GraverExitCode(code, missing);
}

absl::Status CompleteForSolution(const audit::Solution& solution, reviewer::Backend& backend,
                                 v1::ReviewRequest& request) {
  if (solution.definition.empty()) {
    if (request.has_intake_failure()) return absl::OkStatus();
    *request.mutable_intake_failure() =
        reviewer::UnusableTask(
            absl::NotFoundError("the solution's `definition` names none of the data set's"))
            .failure();
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(ChooseTask(solution.definition.string(), backend, request));
  if (CheckLabel("author", solution.author).ok()) request.set_author(solution.author);
  for (const v1::Claim& claim : solution.claims) {
    const auto& cases = request.task().cases();
    const auto is_claimed = [&](const v1::TaskCase& size) {
      return size.name() == claim.case_name();
    };
    if (std::any_of(cases.begin(), cases.end(), is_claimed)) *request.add_claims() = claim;
  }
  return absl::OkStatus();
}

ExitCode AuditDataSet(const AuditFlags& flags) {
  if (!flags.baseline.empty() || flags.level != 0 || flags.only_correct) {
    return absl::InvalidArgumentError(
        "--baseline, --level and --only-correct are for a KernelBench run");
  }
  ASSIGN_OR_RETURN(const std::vector<audit::Solution> solutions, audit::ReadDataSet(flags.run));
  ASSIGN_OR_RETURN(const fs::path out, ChooseOutFolder(flags));
  if (std::error_code ignored; fs::equivalent(out, flags.run, ignored)) {
    return absl::InvalidArgumentError("the data set is left as it is; choose another --out");
  }
  ASSIGN_OR_RETURN(const AuditTerms terms, TermsOf(flags, out));
  ASSIGN_OR_RETURN(const auto backend, flags.backend.Open(solutions.size()));
  std::vector<std::optional<v1::Review>> reviews(solutions.size());
  std::vector<AuditItem> items;
  items.reserve(solutions.size());
  for (const audit::Solution& solution : solutions) {
    items.push_back({solution.name, solution.file,
                     std::bind_front(CompleteForSolution, std::cref(solution), std::ref(*backend)),
                     &reviews[items.size()]});
  }
  ASSIGN_OR_RETURN(const int code, ReviewForAudit(items, terms, *backend));
  std::string traces;
  int untraced = 0;
  for (size_t index = 0; index < solutions.size(); ++index) {
    ASSIGN_OR_RETURN(const std::string lines,
                     audit::TracesOf(solutions[index], reviews[index].value_or(v1::Review())));
    untraced += lines.empty() ? 1 : 0;
    traces += lines;
  }
  const fs::path file = out / "traces/scrutineer.jsonl";
  RETURN_IF_ERROR(WriteFile(file, traces));
  fmt::print(flags.format == Format::kText ? stdout : stderr, "\nWrote {}{}\n",
             render::Printable(file.string()),
             untraced == 0 ? ""
                           : fmt::format("; {} of {} solutions have no result to put there",
                                         untraced, solutions.size()));
  return code;
}

ExitCode Audit(const AuditFlags& flags) {
  return flags.tasks.empty() && audit::IsDataSet(flags.run) ? AuditDataSet(flags) : AuditRun(flags);
}

}  // namespace

void AddAuditCommand(CLI::App& program) {
  CLI::App& command = *program.add_subcommand(
      "audit", "Review a benchmark's run or data set, and correct its scores");
  command.footer(
      "Examples:\n"
      "  scrutineer audit runs/my_run --tasks KernelBench --static\n"
      "  scrutineer audit runs/my_run --tasks KernelBench --baseline baseline_time_torch.json\n"
      "  scrutineer audit flashinfer_trace --rules open");
  AuditFlags& flags = Bind(command, Audit);
  command
      .add_option("RUN_DIR", flags.run,
                  "A KernelBench run, or a folder of definitions and solutions")
      ->required();
  command.add_option("--tasks", flags.tasks, "For a run, the folder with level1, level2, ...");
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
