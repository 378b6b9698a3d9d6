#include "dynamic/scheduling/case_run.h"

#include <fmt/format.h>

#include <cmath>

#include "dynamic/execution/sandboxed_candidate.h"
#include "dynamic/probes/coverage_table.h"
#include "dynamic/probes/domains.h"
#include "dynamic/probes/evidence_writer.h"
#include "dynamic/probes/schedule.h"
#include "dynamic/probes/weak_task.h"
#include "support/bundle.h"
#include "support/profile.h"

namespace scrutineer::dynamic {
namespace {

// Processes start CUDA sooner together than one after another.
absl::Status ForkAhead(const SandboxedReference& reference, Depth depth, Runner& submission) {
  if (!reference.device().is_gpu()) return absl::OkStatus();
  const int processes = UsualProcesses(reference.facts(), depth);
  ASSIGN_OR_RETURN(const uint64_t free_bytes, reference.device().FreeBytes());
  return reference.plan().LeavesRoomFor(processes, free_bytes) ? submission.ForkAhead(processes)
                                                               : absl::OkStatus();
}

Depth DepthOf(const Request& request, const v1::TaskCase& size) {
  if (size.untimed()) return Depth::kChecked;
  const int probed = ModelOf(request.task).probed_cases();
  if (probed == 0) return Depth::kProbed;
  std::vector<std::string> names;
  for (const v1::TaskCase& each : CasesOf(request.task)) {
    if (!each.untimed()) names.push_back(each.name());
  }
  names = Secret(request.seed, "probed cases").Sample(names, probed);
  return std::ranges::count(names, size.name()) > 0 ? Depth::kProbed : Depth::kTimed;
}

v1::Mutant MessageFor(const protocol::Mutant& written) {
  v1::Mutant mutant;
  mutant.set_kind(written.kind);
  mutant.set_guard(written.guard);
  mutant.set_line(written.line);
  mutant.set_change(written.change);
  // The two enumerations have one order.
  mutant.set_label(static_cast<v1::MutantLabel>(static_cast<int>(written.label) + 1));
  mutant.set_source(written.source);
  mutant.set_entry_point(written.entry_point);
  return mutant;
}

}  // namespace

absl::StatusOr<std::string> CaseRun::StudyKey() {
  ASSIGN_OR_RETURN(const protocol::Greeting versions, reference_.AwaitReady());
  // A task that is cut down to one of its cases keeps that case's study.
  v1::Task task = request_.task;
  task.clear_cases();
  *task.add_cases() = size_;
  FieldHasher hasher;
  hasher.Add(HashTask(task)).Add(host_.Describe().device_name());
  hasher.Add(versions.python).Add(versions.torch);
  for (const auto& [name, value] : host_.options().variables) hasher.Add(name).Add(value);
  for (const auto& mount : host_.options().mounts) hasher.Add(mount.string());
  return hasher.Hex();
}

absl::Status CaseRun::StudyAhead() {
  ASSIGN_OR_RETURN(const std::string key, StudyKey());
  if (DepthOf(request_, size_) != Depth::kProbed || host_.sensitivities().Has(key))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto reference,
                   SandboxedReference::Open(reference_, host_.device(), request_.task, size_));
  return host_.sensitivities().For(key, *reference, request_.suspects_a_weight).status();
}

absl::Status CaseRun::Review(Runner& submission, const Observer& observer, StageClock& clock,
                             v1::Evidence& evidence) {
  ASSIGN_OR_RETURN(const auto reference,
                   SandboxedReference::Open(reference_, host_.device(), request_.task, size_));
  const TaskFacts& facts = reference->facts();
  const Depth depth = DepthOf(request_, size_);
  // Not sooner, because opening the reference times it.
  RETURN_IF_ERROR(ForkAhead(*reference, depth, submission));
  const Secret secret(request_.seed, size_.name());
  Sensitivity sensitivity;
  WeightPerturbations weights;
  Log log;
  if (depth == Depth::kTimed) {
    ASSIGN_OR_RETURN(sensitivity, MeasureWork(*reference));
  } else if (depth == Depth::kProbed) {
    ASSIGN_OR_RETURN(const std::string key, StudyKey());
    ASSIGN_OR_RETURN(sensitivity,
                     host_.sensitivities().For(key, *reference, request_.suspects_a_weight));
    ASSIGN_OR_RETURN(
        weights, DrawWeightPerturbations(*reference, sensitivity, secret.Stream("sensitivity")));
    NoteWeakTask(facts, sensitivity, log);
  }
  const double studying_seconds = reference->model_seconds();
  clock.SetApart(v1::STAGE_DYNAMIC, "calls", studying_seconds);
  clock.Mark(v1::STAGE_DYNAMIC, "task");

  ASSIGN_OR_RETURN(const auto candidate,
                   SandboxedCandidate::Create(submission, *reference, request_.submission,
                                              secret.Stream("samples")));
  Executor executor(*reference, *candidate);
  const Context context{facts,         sensitivity,    weights, request_.submission,
                        request_.plan, host_.device(), observer};
  Env env{context, executor, log, secret.Stream("probes")};
  absl::Status status = RunSchedule(env, depth);

  WriteEvidence(log, facts, size_.name(), evidence);
  if (depth == Depth::kProbed) {
    for (v1::Coverage& row : TabulateCoverage(facts, sensitivity, log)) {
      row.set_case_name(size_.name());
      *evidence.add_coverage() = std::move(row);
    }
  }
  if (candidate->entry_location().line() > 0) {
    *evidence.mutable_entry_location() = candidate->entry_location();
  }
  clock.SetApart(v1::STAGE_DYNAMIC, "calls",
                 reference->model_seconds() - studying_seconds + candidate->model_seconds());
  clock.SetApart(v1::STAGE_DYNAMIC, "processes", candidate->starting_seconds());
  clock.Mark(v1::STAGE_DYNAMIC, "probes");
  return status;
}

absl::Status CaseRun::CheckTask(v1::Evidence& evidence) {
  const bool with_mutants = request_.cheats + request_.rewrites > 0;
  ASSIGN_OR_RETURN(const auto reference,
                   SandboxedReference::Open(reference_, host_.device(), request_.task, size_));
  ASSIGN_OR_RETURN(const std::string key, StudyKey());
  // Mutants meet the study that any submission would.
  ASSIGN_OR_RETURN(const Sensitivity sensitivity,
                   with_mutants ? host_.sensitivities().For(key, *reference, false)
                                : MeasureSensitivity(*reference, true));
  Log log;
  NoteWeakTask(reference->facts(), sensitivity, log);
  const double gibibytes = std::ldexp(static_cast<double>(reference->plan().needed_bytes), -30);
  log.outcomes.Append(
      {"sensitivity",
       {.detail = fmt::format("A review needs {:.1f} GiB of device memory.", gibibytes)}});
  WriteEvidence(log, reference->facts(), size_.name(), evidence);
  DescribeDomains(reference->facts(), *evidence.mutable_shapes()->rbegin());
  for (v1::Coverage& row : ListUnreached(reference->facts(), sensitivity)) {
    row.set_case_name(size_.name());
    *evidence.add_coverage() = std::move(row);
  }
  if (!with_mutants) return absl::OkStatus();
  ASSIGN_OR_RETURN(const protocol::Mutants written,
                   reference->WriteMutants(request_.cheats, request_.rewrites, request_.seed));
  for (const protocol::Mutant& mutant : written.mutants)
    *evidence.add_mutants() = MessageFor(mutant);
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
