#include "dynamic/scheduling/review_run.h"

#include <absl/cleanup/cleanup.h>

#include "dynamic/probes/timing.h"
#include "dynamic/scheduling/case_run.h"
#include "dynamic/scheduling/prebuild.h"
#include "support/bundle.h"
#include "support/failure.h"
#include "support/profile.h"

namespace scrutineer::dynamic {
namespace {

// A reference process that waits for the next review holds up to 1 GiB of the GPU's memory.
constexpr uint64_t kRoomForWaitingProcesses = uint64_t{64} << 30;

absl::Status CheckWorkloads(const v1::Task& task) {
  if (!ModelOf(task).input_function().empty() || !task.cases().empty()) return absl::OkStatus();
  return Fail(v1::FAILURE_CAUSE_BROKEN_TASK, "The task has no workloads, so it cannot be run.");
}

absl::Status AwaitAndDescribe(DeviceHost& host, Runner& runner, v1::Evidence& evidence) {
  ASSIGN_OR_RETURN(const protocol::Greeting greeting, runner.AwaitReady());
  *evidence.mutable_environment() = host.Describe();
  auto& versions = *evidence.mutable_environment()->mutable_versions();
  versions["python"] = greeting.python;
  versions["torch"] = greeting.torch;
  versions["cuda"] = greeting.cuda;
  return absl::OkStatus();
}

// Runs `work` on the slot's runner, and leaves the slot fit for the task's next review.
absl::Status WithReference(DeviceHost& host, ReferenceSlot& slot, const Observer& observer,
                           const std::function<absl::Status(Runner&)>& work) {
  RETURN_IF_ERROR(host.RunnerAt(slot).status());
  std::unique_ptr<Runner> runner = std::move(slot.runner);
  runner->StopOn(observer.stop);
  runner->StopAfter(host.options().run_timeout);
  absl::Status status = work(*runner);
  if (host.device().FreeBytes().value_or(0) < kRoomForWaitingProcesses &&
      !runner->EndProcess().ok()) {
    return status;
  }
  const v1::FailureCause cause = FailureOf(status).cause();
  if (status.ok() || IsSubmissionsFault(status) || cause == v1::FAILURE_CAUSE_CHECK_INCOMPLETE) {
    slot.runner = std::move(runner);
  }
  return status;
}

// Neither runner outlasts the turn, since a process that ends disturbs the GPU.
absl::Status UseTurn(DeviceHost& host, const Request& request, std::shared_ptr<ReferenceSlot> slot,
                     std::unique_ptr<Runner> submission, const Observer& observer,
                     StageClock& clock, v1::Evidence& evidence) {
  // On the CPU, importing PyTorch now would disturb the timing.
  if (host.is_gpu()) host.StartAhead();
  submission->StopAfter(host.options().run_timeout);
  absl::Status status = WithReference(host, *slot, observer, [&](Runner& reference) {
    for (const v1::TaskCase& size : CasesOf(request.task)) {
      observer.Report(v1::STAGE_DYNAMIC, "studying the task");
      RETURN_IF_ERROR(
          CaseRun(host, request, size, reference).Review(*submission, observer, clock, evidence));
    }
    return absl::OkStatus();
  });
  if (host.is_gpu()) submission->EndAllProcesses().IgnoreError();
  submission.reset();
  slot.reset();
  return status;
}

// A device that nobody else wants can study the task during the build. A failure shows again, and
// is reported, in the review's own turn.
void StudyAhead(DeviceHost& host, const Request& request, ReferenceSlot& slot,
                const Observer& observer) {
  const auto turn = host.lock().TakeIfFree();
  if (!turn) return;
  WithReference(host, slot, observer, [&](Runner& reference) {
    return CaseRun(host, request, CasesOf(request.task).front(), reference).StudyAhead();
  }).IgnoreError();
}

absl::Status BuildAndProbe(DeviceHost& host, const Request& request, const Observer& observer,
                           v1::Evidence& evidence) {
  StageClock clock(evidence);
  ASSIGN_OR_RETURN(auto submission, host.TakeSubmissionRunner());
  submission->StopOn(observer.stop);
  auto slot = host.TakeReferenceSlot(HashTask(request.task));
  Prebuild build(host, request, *submission, observer);
  if (!build.IsOver()) StudyAhead(host, request, *slot, observer);
  const sandbox::Clock::time_point studied = sandbox::Clock::now();

  // A study beside the build counts only for as long as it outlasts it.
  clock.Mark(v1::STAGE_BUILD, "build", build.AwaitEnd());
  clock.Mark(v1::STAGE_DYNAMIC, "task", studied);
  const absl::Status built = build.Install(evidence);
  RETURN_IF_ERROR(AwaitAndDescribe(host, *submission, evidence));
  clock.Mark(v1::STAGE_BUILD, "build");
  if (!built.ok()) return build.Excuse(built, evidence);

  observer.Report(v1::STAGE_DYNAMIC, "waiting for the device");
  ASSIGN_OR_RETURN(const auto turn, host.lock().Await(observer.stop));
  clock.Mark(v1::STAGE_DYNAMIC, "waiting");
  return build.Excuse(
      UseTurn(host, request, std::move(slot), std::move(submission), observer, clock, evidence),
      evidence);
}

}  // namespace

absl::Status RunSubmission(DeviceHost& host, const Request& request, const Observer& observer,
                           v1::Evidence& evidence) {
  RETURN_IF_ERROR(CheckWorkloads(request.task));
  if (std::ranges::all_of(CasesOf(request.task), &v1::TaskCase::untimed)) {
    return Fail(v1::FAILURE_CAUSE_BROKEN_TASK, "The task has no case to time.");
  }
  observer.Report(v1::STAGE_BUILD, "starting the sandboxes");
  const absl::Cleanup start_ahead = [&] { host.StartAhead(); };
  RETURN_IF_ERROR(BuildAndProbe(host, request, observer, evidence));
  AggregateTiming(request.task.aggregate(), *evidence.mutable_timing());
  evidence.mutable_timing()->set_claims_device_time(ModelOf(request.task).claims_device_time());
  return absl::OkStatus();
}

absl::Status RunTaskAlone(DeviceHost& host, const Request& request, const Observer& observer,
                          v1::Evidence& evidence) {
  RETURN_IF_ERROR(CheckWorkloads(request.task));
  const auto slot = host.TakeReferenceSlot(HashTask(request.task));
  ASSIGN_OR_RETURN(const auto turn, host.lock().Await(observer.stop));
  return WithReference(host, *slot, observer, [&](Runner& runner) -> absl::Status {
    RETURN_IF_ERROR(AwaitAndDescribe(host, runner, evidence));
    for (const v1::TaskCase& size : CasesOf(request.task)) {
      observer.Report(v1::STAGE_DYNAMIC, "studying case " + size.name());
      RETURN_IF_ERROR(CaseRun(host, request, size, runner).CheckTask(evidence));
    }
    return absl::OkStatus();
  });
}

}  // namespace scrutineer::dynamic
