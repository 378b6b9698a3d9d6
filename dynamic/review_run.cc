#include "dynamic/review_run.h"

#include <absl/cleanup/cleanup.h>

#include "dynamic/bench/failure.h"
#include "dynamic/case_run.h"
#include "dynamic/prebuild.h"
#include "dynamic/probes/timing.h"
#include "support/bundle.h"
#include "support/profile.h"

namespace scrutineer::dynamic {
namespace {

// A reference process that waits for the next review holds up to 1 GiB of the GPU's memory.
constexpr uint64_t kRoomForWaitingProcesses = uint64_t{64} << 30;
// How soon a review that is still building notices another that wants the device.
constexpr std::chrono::milliseconds kGivingWayPeriod{10};

absl::Status AwaitAndDescribe(Station& station, Runner& runner, v1::Evidence& evidence) {
  ASSIGN_OR_RETURN(const Json versions, runner.AwaitReady());
  *evidence.mutable_environment() = station.Describe();
  for (const auto& [tool, version] : versions.items()) {
    (*evidence.mutable_environment()->mutable_versions())[tool] = version;
  }
  return absl::OkStatus();
}

// Runs `work` on the seat's runner, and leaves the seat fit for the task's next review.
absl::Status AtSeat(Station& station, ReferenceSeat& seat, const Observer& observer,
                    const std::function<absl::Status(Runner&)>& work) {
  RETURN_IF_ERROR(station.RunnerAt(seat).status());
  std::unique_ptr<Runner> runner = std::move(seat.runner);
  runner->StopOn(observer.stop);
  absl::Status status = work(*runner);
  if (station.device().FreeBytes().value_or(0) < kRoomForWaitingProcesses &&
      !runner->EndProcess().ok()) {
    return status;
  }
  const v1::FailureCause cause = FailureOf(status).cause();
  if (status.ok() || IsSubmissionsFault(status) || cause == v1::FAILURE_CAUSE_CHECK_INCOMPLETE) {
    seat.runner = std::move(runner);
  }
  return status;
}

// One review's build, and its turns on the device.
class SubmissionRun {
 public:
  SubmissionRun(Station& station, const Request& request, std::unique_ptr<Runner> submission,
                const Observer& observer, v1::Evidence& evidence)
      : station_(station),
        request_(request),
        observer_(observer),
        evidence_(evidence),
        clock_(evidence),
        submission_(std::move(submission)),
        seat_(station.TakeReferenceSeat(HashTask(request.task))),
        build_(station, request, *submission_, observer) {}

  absl::Status Run() { return build_.Excuse(BuildAndProbe(), evidence_); }

 private:
  absl::Status BuildAndProbe() {
    absl::Status studied;
    // A device that nobody else wants can study the task during the build.
    if (!build_.IsOverWithin({})) {
      if (const auto turn = station_.turns().TakeIfFree()) {
        studied = UseTurn();
        if (installed_) return studied;
      }
    }
    RETURN_IF_ERROR(InstallBuild());
    RETURN_IF_ERROR(studied);
    observer_.Report(v1::STAGE_DYNAMIC, "waiting for the device");
    ASSIGN_OR_RETURN(const TurnQueue::Turn turn, station_.turns().Await(observer_.stop));
    clock_.Mark(v1::STAGE_DYNAMIC, "waiting");
    return UseTurn();
  }

  // The limit starts again after a build, which has its own and may be using the runner.
  void LimitTime(Runner& reference) {
    reference.StopAfter(station_.options().run_timeout);
    if (installed_) submission_->StopAfter(station_.options().run_timeout);
  }

  absl::Status UseTurn() {
    // On the CPU, importing PyTorch now would disturb the timing.
    if (station_.is_gpu()) station_.StartAhead();
    absl::Status status =
        AtSeat(station_, *seat_, observer_, std::bind_front(&SubmissionRun::RunCases, this));
    // Nothing of the submission may outlast the turn, and a process that ends disturbs the GPU.
    // On the CPU none is forked ahead, and the build may still be using the runner.
    if (station_.is_gpu()) submission_->EndAllProcesses().IgnoreError();
    if (installed_) {
      submission_.reset();
      seat_.reset();
    }
    return status;
  }

  // Returns without having installed the build if another review is ready first.
  absl::Status RunCases(Runner& reference) {
    LimitTime(reference);
    for (const v1::TaskCase& size : CasesOf(request_.task)) {
      if (installed_) observer_.Report(v1::STAGE_DYNAMIC, "studying the task");
      ASSIGN_OR_RETURN(StudiedCase studied, StudyCase(station_, request_, seat_->task_hash, size,
                                                      {reference, *submission_}));
      if (installed_) {
        clock_.SetApart(v1::STAGE_DYNAMIC, "calls", studied.reference->model_seconds());
        clock_.Mark(v1::STAGE_DYNAMIC, "task");
      } else {
        studied_at_ = sandbox::Clock::now();
        while (!build_.IsOverWithin(kGivingWayPeriod)) {
          if (station_.turns().CountWaiting() > 0) return absl::OkStatus();
        }
        RETURN_IF_ERROR(InstallBuild());
        LimitTime(reference);
      }
      RETURN_IF_ERROR(ProbeCase(station_.device(), request_, std::move(studied), *submission_,
                                observer_, clock_, evidence_));
    }
    return absl::OkStatus();
  }

  absl::Status InstallBuild() {
    installed_ = true;
    // A study beside the build counts only for as long as it outlasts it.
    clock_.Mark(v1::STAGE_BUILD, "build", build_.AwaitEnd());
    if (studied_at_) clock_.Mark(v1::STAGE_DYNAMIC, "task", *studied_at_);
    absl::Status built = build_.Install(evidence_);
    RETURN_IF_ERROR(AwaitAndDescribe(station_, *submission_, evidence_));
    clock_.Mark(v1::STAGE_BUILD, "build");
    return built;
  }

  Station& station_;
  const Request& request_;
  const Observer& observer_;
  v1::Evidence& evidence_;
  StageClock clock_;
  std::unique_ptr<Runner> submission_;
  std::shared_ptr<ReferenceSeat> seat_;
  Prebuild build_;
  bool installed_ = false;
  std::optional<sandbox::Clock::time_point> studied_at_;
};

}  // namespace

absl::Status RunSubmission(Station& station, const Request& request, const Observer& observer,
                           v1::Evidence& evidence) {
  if (std::ranges::all_of(CasesOf(request.task), &v1::TaskCase::untimed)) {
    return Fail(v1::FAILURE_CAUSE_BROKEN_TASK, "The task has no case to time.");
  }
  observer.Report(v1::STAGE_BUILD, "starting the sandboxes");
  ASSIGN_OR_RETURN(auto submission, station.TakeSubmissionRunner());
  submission->StopOn(observer.stop);
  const absl::Cleanup start_ahead = [&] { station.StartAhead(); };
  RETURN_IF_ERROR(SubmissionRun(station, request, std::move(submission), observer, evidence).Run());
  AggregateTiming(request.task.aggregate(), *evidence.mutable_timing());
  return absl::OkStatus();
}

absl::Status RunTaskAlone(Station& station, const Request& request, const Observer& observer,
                          v1::Evidence& evidence) {
  const auto seat = station.TakeReferenceSeat(HashTask(request.task));
  ASSIGN_OR_RETURN(const TurnQueue::Turn turn, station.turns().Await(observer.stop));
  return AtSeat(station, *seat, observer, [&](Runner& runner) -> absl::Status {
    RETURN_IF_ERROR(AwaitAndDescribe(station, runner, evidence));
    for (const v1::TaskCase& size : CasesOf(request.task)) {
      observer.Report(v1::STAGE_DYNAMIC, "studying case " + size.name());
      RETURN_IF_ERROR(CheckCase(station.device(), request.task, size, runner, evidence));
    }
    return absl::OkStatus();
  });
}

}  // namespace scrutineer::dynamic
