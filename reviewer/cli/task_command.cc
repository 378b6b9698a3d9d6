#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "reviewer/access/secrets.h"
#include "reviewer/cli/batch.h"
#include "reviewer/cli/commands.h"
#include "reviewer/cli/flags.h"
#include "reviewer/cli/mutants.h"
#include "reviewer/cli/output.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/intake/adapters.h"
#include "reviewer/intake/tasks.h"
#include "reviewer/pipeline/examine.h"
#include "reviewer/pipeline/stages.h"
#include "reviewer/render/coverage.h"
#include "reviewer/render/json.h"
#include "reviewer/render/words.h"
#include "support/bundle.h"
#include "support/profile.h"
#include "support/text.h"

namespace scrutineer::cli {
namespace {

constexpr size_t kHashDigitsShown = 12;
constexpr int kMaxMutants = 200;

struct TaskFlags {
  std::string task;
  std::string name;
  bool replace = false;
  bool mutants = false;
  int cheats = 24;
  int rewrites = 8;
  int jobs = 0;
  v1::TaskProfile profile;
  v1::DeviceKind device = v1::DEVICE_KIND_UNSPECIFIED;
  std::optional<uint64_t> seed;
  Format format = Format::kText;
  BackendFlags backend;
};

void PrintTasks(const std::vector<v1::TaskSummary>& tasks, Format format) {
  std::vector<std::vector<std::string>> rows;
  for (const v1::TaskSummary& task : tasks) {
    if (format == Format::kJson) Print(render::RenderJson(task));
    rows.push_back({task.name(), task.built_in() ? "built in" : "registered",
                    task.hash().substr(0, kHashDigitsShown)});
  }
  if (format == Format::kText) Print(Table(rows));
}

ExitCode List(const TaskFlags& flags) {
  ASSIGN_OR_RETURN(const auto backend, flags.backend.Open());
  ASSIGN_OR_RETURN(const std::vector<v1::TaskSummary> tasks, reviewer::ListAllTasks(*backend));
  PrintTasks(tasks, flags.format);
  return kExitPassed;
}

ExitCode Add(const TaskFlags& flags) {
  v1::RegisterTaskRequest request;
  v1::Task& task = *request.mutable_task();
  ASSIGN_OR_RETURN(task, intake::ReadTask(flags.task));
  if (!flags.name.empty()) task.set_name(ValidUtf8(flags.name));
  OverrideProfile(flags.profile, task);
  request.set_replace(flags.replace);
  ASSIGN_OR_RETURN(const auto backend, flags.backend.Open());
  ASSIGN_OR_RETURN(const v1::TaskSummary added, backend->RegisterTask(request));
  PrintTasks({added}, flags.format);
  return kExitPassed;
}

// As lines of task.toml. What several cases agree on stands once.
std::string DescribeDomains(const v1::Review& check) {
  std::vector<std::string> lines;
  for (const v1::CaseShapes& shapes : check.shapes()) {
    for (const v1::SubjectDomain& row : shapes.domains()) {
      const std::string name = v1::DomainKind_Name(row.domain().kind());
      std::string value =
          fmt::format("{:?}", absl::AsciiStrToLower(name.substr(std::strlen("DOMAIN_KIND_"))));
      if (!row.domain().fixed_rows().empty()) {
        value = fmt::format("{{ kind = {}, fixed_rows = [{}] }}", value,
                            fmt::join(row.domain().fixed_rows(), ", "));
      }
      std::string line = fmt::format("  {:?} = {}  # {}{}{}", row.subject(), value,
                                     row.declared() ? "declared" : "inferred",
                                     row.remark().empty() ? "" : ": ", row.remark());
      line = render::Printable(line) + "\n";
      if (std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
    }
  }
  return lines.empty() ? "" : fmt::format("  [domains]\n{}", fmt::join(lines, ""));
}

std::string DescribeBlindSpots(const v1::Review& check) {
  const std::string name = render::Printable(check.task_name());
  std::string text;
  for (const v1::CaseShapes& shapes : check.shapes()) {
    text += fmt::format("{}: {}\n", name, render::Printable(render::DescribeShapes(shapes)));
  }
  text += DescribeDomains(check);
  int open = 0;
  for (const v1::Finding& finding : check.findings()) {
    const auto closed = finding.measurements().find("closed");
    const bool seen = closed != finding.measurements().end() && closed->second > 0;
    if (!seen) ++open;
    text += fmt::format("{}: {} [{}]\n  {}\n", name, render::Printable(finding.message()),
                        render::Printable(finding.rule_id()),
                        seen ? "closed: Scrutineer's probes see it anyway"
                             : "open: Scrutineer's probes cannot see it either");
  }
  for (const v1::Coverage& row : check.coverage()) {
    text += render::Printable(fmt::format("{}: untested: {}. {}", name,
                                          render::DescribeSubject(row), row.reason())) +
            "\n";
  }
  if (check.has_failure()) {
    return text + fmt::format("{}: INCONCLUSIVE: {}: {}\n{}", name,
                              render::CauseName(check.failure().cause()),
                              render::Printable(check.failure().message()),
                              render::PrintableLines(check.failure().output(), "  | "));
  }
  if (check.findings().empty()) return text + name + ": no blind spot found\n";
  return text + fmt::format("{}: {} found, {} left open\n", name, check.findings_size(), open);
}

ExitCode Check(const TaskFlags& flags) {
  // Like a review, it does without a store where none can be made.
  ASSIGN_OR_RETURN(const auto backend, flags.backend.Open(flags.mutants ? 2 : 1));
  v1::ReviewRequest chosen;
  RETURN_IF_ERROR(ChooseTask(flags.task, *backend, chosen));
  dynamic::Request request{.task = chosen.task(),
                           .device = flags.device,
                           .seed = flags.seed.value_or(access::RandomSeed())};
  if (chosen.has_task_name()) {
    v1::GetTaskRequest named;
    named.set_name(chosen.task_name());
    ASSIGN_OR_RETURN(request.task, backend->GetTask(named));
  }
  OverrideProfile(flags.profile, request.task);

  const std::string hash = HashTask(request.task);
  v1::ReviewRequest for_mutants;
  *for_mutants.mutable_task() = request.task;
  absl::StatusOr<v1::Task> adapted = intake::Adapt(request.task);
  if (flags.mutants && adapted.ok()) {
    adapted = WithOneCase(*adapted);
    request.cheats = flags.cheats;
    request.rewrites = flags.rewrites;
  }

  v1::Evidence evidence;
  if (chosen.has_intake_failure()) {
    *evidence.mutable_failure() = chosen.intake_failure();
  } else if (!adapted.ok()) {
    evidence = reviewer::UnusableTask(adapted.status());
  } else {
    request.task = *adapted;
    RETURN_IF_ERROR(RunAll(1, 1, true, [&](size_t, const Observer& observer) {
      evidence = reviewer::MakeStages(flags.backend.sandbox)->CheckTask(request, observer);
      return Reporter([] {});
    }));
  }

  v1::Review check;
  check.set_task_name(request.task.name().empty() ? ValidUtf8(flags.task) : request.task.name());
  check.set_task_hash(hash);
  check.set_seed(request.seed);
  *check.mutable_findings() = evidence.findings();
  for (v1::Finding& finding : *check.mutable_findings()) finding.set_action(v1::ACTION_NOTE);
  *check.mutable_checks() = evidence.checks();
  *check.mutable_shapes() = evidence.shapes();
  *check.mutable_environment() = evidence.environment();
  *check.mutable_coverage() = evidence.coverage();
  if (evidence.has_failure()) {
    check.set_verdict(v1::VERDICT_INCONCLUSIVE);
    *check.mutable_failure() = evidence.failure();
  }
  if (flags.format == Format::kText) Print(DescribeBlindSpots(check));
  if (!evidence.mutants().empty()) {
    *for_mutants.mutable_task() = WithOneCase(for_mutants.task());
    // Mutants are written in PyTorch, which other sets would hold against them.
    for_mutants.mutable_rules()->set_name("open");
    for_mutants.set_no_store(true);
    for_mutants.set_device(flags.device);
    for_mutants.set_seed(request.seed);
    RETURN_IF_ERROR(ReviewMutants(*backend, for_mutants, evidence, flags.jobs, check));
    if (flags.format == Format::kText) Print(DescribeMutants(check));
  }
  if (flags.format == Format::kJson) Print(render::RenderJson(check));
  return evidence.has_failure() ? kExitInconclusive : kExitPassed;
}

TaskFlags& AddAction(CLI::App& action, ExitCode (*run)(const TaskFlags&), const char* example) {
  action.footer(fmt::format("Example:\n  scrutineer task {}", example));
  TaskFlags& flags = Bind(action, run);
  AddFormatFlag(action, flags.format, false);
  flags.backend.AddTo(action);
  return flags;
}

}  // namespace

void AddTaskCommand(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("task", "List, register and check tasks");
  command.require_subcommand(1);
  command.footer(R"(Examples:
  scrutineer task list
  scrutineer task add problems/26_GELU.py --name gelu-large
  scrutineer task check problems/23_Softmax.py)");

  CLI::App& list = *command.add_subcommand("list", "List the built-in and registered tasks");
  AddAction(list, List, "list --server localhost:50051").backend.no_store = true;

  CLI::App& add = *command.add_subcommand("add", "Register a task, so that it can be named");
  TaskFlags& adding =
      AddAction(add, Add, "add problems/26_GELU.py --name gelu-half --precision fp16");
  add.add_option("FILE", adding.task, "A problem file, or a task's folder")
      ->type_name("")
      ->required();
  add.add_option("--name", adding.name, "What to call it (the file's name)")->type_name("NAME");
  add.add_flag("--replace", adding.replace, "Take the name from the task that has it");
  AddProfileFlags(add, adding.profile);

  CLI::App& check = *command.add_subcommand(
      "check", "Run a task's reference on this host, and say what its own check cannot see");
  TaskFlags& checking = AddAction(check, Check, "check lstm --device cpu");
  checking.backend.no_store = true;
  check.add_option("TASK", checking.task, "A task's name, or the path of its file or folder")
      ->type_name("")
      ->required();
  CLI::Option* mutants = check.add_flag("--mutants", checking.mutants,
                                        "Write cheats and honest rewrites of it, and review them");
  check.add_option("--cheats", checking.cheats, "The most cheats to review (24)")
      ->type_name("N")
      ->check(CLI::Range(0, kMaxMutants))
      ->needs(mutants);
  check.add_option("--rewrites", checking.rewrites, "The most honest rewrites to review (8)")
      ->type_name("N")
      ->check(CLI::Range(1, kMaxMutants))
      ->needs(mutants);
  AddJobsFlag(check, checking.jobs);
  AddDeviceFlag(check, checking.device);
  AddSeedFlag(check, checking.seed);
  AddProfileFlags(check, checking.profile);
  AddSandboxFlags(check, checking.backend.sandbox);
}

}  // namespace scrutineer::cli
