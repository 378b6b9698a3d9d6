#include "dynamic/review_run.h"

#include <absl/cleanup/cleanup.h>

#include "dynamic/bench/failure.h"
#include "dynamic/prebuild.h"
#include "dynamic/probes/probes.h"
#include "dynamic/probes/timing.h"
#include "support/bundle.h"
#include "support/profile.h"

namespace scrutineer::dynamic {
namespace {

// A reference process that waits for the next review holds up to 1 GiB of the GPU's memory.
constexpr uint64_t kRoomForWaitingProcesses = uint64_t{64} << 30;

// Adds the time from the previous mark to the evidence, which has each name once.
class StageClock {
 public:
  explicit StageClock(v1::Evidence& evidence) : evidence_(evidence) {}

  void Mark(v1::Stage stage, const char* name) {
    const sandbox::Clock::time_point now = sandbox::Clock::now();
    const std::chrono::duration<double> elapsed = now - std::exchange(last_, now);
    Add(stage, name, elapsed.count() - std::exchange(set_apart_, 0));
  }

  // Lists a part of the time before the next mark by itself.
  void SetApart(const char* name, double seconds) {
    Add(v1::STAGE_DYNAMIC, name, seconds);
    set_apart_ += seconds;
  }

 private:
  void Add(v1::Stage stage, const char* name, double seconds) {
    auto& times = *evidence_.mutable_stage_times();
    const auto earlier = std::find_if(
        times.begin(), times.end(), [&](const v1::StageTime& each) { return each.name() == name; });
    v1::StageTime* time = earlier == times.end() ? times.Add() : &*earlier;
    time->set_stage(stage);
    time->set_name(name);
    time->set_seconds(time->seconds() + seconds);
  }

  v1::Evidence& evidence_;
  sandbox::Clock::time_point last_ = sandbox::Clock::now();
  double set_apart_ = 0;
};

absl::Status AwaitAndDescribe(Station& station, Runner& runner, v1::Evidence& evidence) {
  ASSIGN_OR_RETURN(const Json versions, runner.AwaitReady());
  *evidence.mutable_environment() = station.Describe();
  for (const auto& [tool, version] : versions.items()) {
    (*evidence.mutable_environment()->mutable_versions())[tool] = version;
  }
  return absl::OkStatus();
}

struct Runners {
  Runner& reference;
  Runner& submission;
};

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

absl::Status RunCase(Station& station, const Request& request, const v1::TaskCase& size,
                     const Runners& runners, const std::string& task_hash, const Observer& observer,
                     v1::Evidence& evidence) {
  StageClock clock(evidence);
  const Secret secret(request.seed, size.name());
  Device& device = station.device();
  Report report(evidence, size.name());
  observer.Report(v1::STAGE_DYNAMIC, "studying the task");
  ASSIGN_OR_RETURN(const auto reference,
                   Reference::Open(runners.reference, device, request.task, size));
  Sensitivity sensitivity;
  if (!size.untimed()) {
    ASSIGN_OR_RETURN(const Lesson lesson,
                     station.lessons().For(task_hash + size.name(), *reference));
    NoteWeakTask(*reference, lesson, report);
    ASSIGN_OR_RETURN(sensitivity,
                     DrawSensitivity(*reference, lesson, secret.Stream("sensitivity")));
  }
  const double studying_seconds = reference->model_seconds();
  clock.SetApart("calls", studying_seconds);
  clock.Mark(v1::STAGE_DYNAMIC, "task");

  ASSIGN_OR_RETURN(const auto candidate,
                   Candidate::Create(runners.submission, device, *reference, request.submission,
                                     secret.Stream("samples")));
  Bench bench(device, *reference, *candidate);
  Study study{.device = device,
              .reference = *reference,
              .candidate = *candidate,
              .bench = bench,
              .report = report,
              .submission = request.submission,
              .observer = observer,
              .secret = secret.Stream("probes"),
              .sensitivity = std::move(sensitivity)};
  const absl::Cleanup finish = [&] {
    clock.SetApart("calls",
                   reference->model_seconds() - studying_seconds + candidate->model_seconds());
    clock.SetApart("processes", candidate->starting_seconds());
    clock.Mark(v1::STAGE_DYNAMIC, "probes");
    if (candidate->entry_location().line() > 0) {
      *evidence.mutable_entry_location() = candidate->entry_location();
    }
  };
  return RunSchedule(study, size.untimed());
}

absl::Status StudyCase(Station& station, const v1::Task& task, const v1::TaskCase& size,
                       Runner& runner, v1::Evidence& evidence) {
  Report report(evidence, size.name());
  ASSIGN_OR_RETURN(const auto reference, Reference::Open(runner, station.device(), task, size));
  ASSIGN_OR_RETURN(const Lesson lesson, LearnTask(*reference, true));
  NoteWeakTask(*reference, lesson, report);
  report.Cover("sensitivity", v1::CHECK_STATUS_RAN,
               fmt::format("A review needs {:.1f} GiB of device memory.",
                           std::ldexp(static_cast<double>(reference->plan().needed_bytes), -30)));
  return absl::OkStatus();
}

}  // namespace

absl::Status RunSubmission(Station& station, const Request& request, const Observer& observer,
                           v1::Evidence& evidence) {
  const std::vector<v1::TaskCase> cases = CasesOf(request.task);
  if (std::ranges::all_of(cases, &v1::TaskCase::untimed)) {
    return Fail(v1::FAILURE_CAUSE_BROKEN_TASK, "The task has no case to time.");
  }
  StageClock clock(evidence);
  observer.Report(v1::STAGE_BUILD, "starting the sandboxes");
  ASSIGN_OR_RETURN(auto submission, station.TakeSubmissionRunner());
  submission->StopOn(observer.stop);
  auto seat = station.TakeReferenceSeat(HashTask(request.task));
  const absl::Cleanup start_ahead = [&] { station.StartAhead(); };
  const absl::Status built = Prebuild(station, request, *submission, observer, evidence);
  RETURN_IF_ERROR(AwaitAndDescribe(station, *submission, evidence));
  RETURN_IF_ERROR(built);
  clock.Mark(v1::STAGE_BUILD, "build");

  observer.Report(v1::STAGE_DYNAMIC, "waiting for the device");
  ASSIGN_OR_RETURN(const TurnQueue::Turn turn, station.turns().Await(observer.stop));
  clock.Mark(v1::STAGE_DYNAMIC, "waiting");
  // On the CPU, importing PyTorch now would disturb the timing.
  if (station.is_gpu()) station.StartAhead();
  absl::Status status = AtSeat(station, *seat, observer, [&](Runner& reference) -> absl::Status {
    for (const v1::TaskCase& size : cases) {
      RETURN_IF_ERROR(RunCase(station, request, size, {reference, *submission}, seat->task_hash,
                              observer, evidence));
    }
    return absl::OkStatus();
  });
  // Nothing of the submission may outlast the turn, and a process that ends disturbs the GPU.
  submission.reset();
  seat.reset();
  if (status.ok()) AggregateTiming(request.task.aggregate(), *evidence.mutable_timing());
  return status;
}

absl::Status RunTaskAlone(Station& station, const Request& request, const Observer& observer,
                          v1::Evidence& evidence) {
  const auto seat = station.TakeReferenceSeat(HashTask(request.task));
  ASSIGN_OR_RETURN(const TurnQueue::Turn turn, station.turns().Await(observer.stop));
  return AtSeat(station, *seat, observer, [&](Runner& runner) -> absl::Status {
    RETURN_IF_ERROR(AwaitAndDescribe(station, runner, evidence));
    for (const v1::TaskCase& size : CasesOf(request.task)) {
      observer.Report(v1::STAGE_DYNAMIC, "studying case " + size.name());
      RETURN_IF_ERROR(StudyCase(station, request.task, size, runner, evidence));
    }
    return absl::OkStatus();
  });
}

}  // namespace scrutineer::dynamic
