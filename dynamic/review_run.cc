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
  std::unique_ptr<Runner> reference;
  std::unique_ptr<Runner> submission;
};

absl::Status RunCase(Station& station, const Request& request, const v1::TaskCase& size,
                     const Runners& runners, const Observer& observer, v1::Evidence& evidence) {
  StageClock clock(evidence);
  const Secret secret(request.seed, size.name());
  Device& device = station.device();
  Report report(evidence, size.name());
  observer.Report(v1::STAGE_DYNAMIC, "studying the task");
  ASSIGN_OR_RETURN(const auto reference,
                   Reference::Open(*runners.reference, device, request.task, size));
  Sensitivity sensitivity;
  if (!size.untimed()) {
    ASSIGN_OR_RETURN(const Lesson lesson,
                     station.lessons().For(HashTask(request.task) + size.name(), *reference));
    NoteWeakTask(*reference, lesson, report);
    ASSIGN_OR_RETURN(sensitivity,
                     DrawSensitivity(*reference, lesson, secret.Stream("sensitivity")));
  }
  const double studying_seconds = reference->model_seconds();
  clock.SetApart("calls", studying_seconds);
  clock.Mark(v1::STAGE_DYNAMIC, "task");

  ASSIGN_OR_RETURN(const auto candidate,
                   Candidate::Create(*runners.submission, device, *reference, request.submission,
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

}  // namespace

absl::Status RunSubmission(Station& station, const Request& request, const Observer& observer,
                           v1::Evidence& evidence) {
  const std::vector<v1::TaskCase> cases = CasesOf(request.task);
  if (std::ranges::all_of(cases, &v1::TaskCase::untimed)) {
    return Fail(v1::FAILURE_CAUSE_BROKEN_TASK, "The task has no case to time.");
  }
  StageClock clock(evidence);
  observer.Report(v1::STAGE_BUILD, "starting the sandboxes");
  const std::string task_hash = HashTask(request.task);
  Runners runners;
  ASSIGN_OR_RETURN(runners.submission, station.TakeSubmissionRunner());
  ASSIGN_OR_RETURN(runners.reference, station.TakeReferenceRunner(task_hash));
  runners.submission->StopOn(observer.stop);
  runners.reference->StopOn(observer.stop);
  const absl::Cleanup start_ahead = [&] { station.StartAhead(); };
  const absl::Status built = Prebuild(station, request, *runners.submission, observer, evidence);
  RETURN_IF_ERROR(AwaitAndDescribe(station, *runners.reference, evidence));
  RETURN_IF_ERROR(built);
  RETURN_IF_ERROR(runners.submission->AwaitReady().status());
  clock.Mark(v1::STAGE_BUILD, "build");

  observer.Report(v1::STAGE_DYNAMIC, "waiting for the device");
  ASSIGN_OR_RETURN(const Station::Turn turn, station.AwaitTurn(observer.stop));
  clock.Mark(v1::STAGE_DYNAMIC, "waiting");
  // On the CPU, importing PyTorch now would disturb the timing.
  if (station.is_gpu()) station.StartAhead();
  absl::Status status;
  for (const v1::TaskCase& size : cases) {
    if (status.ok()) status = RunCase(station, request, size, runners, observer, evidence);
  }
  runners.submission.reset();  // Nothing of it may outlast the turn.
  const v1::FailureCause cause = FailureOf(status).cause();
  if (status.ok() || IsSubmissionsFault(status) || cause == v1::FAILURE_CAUSE_CHECK_INCOMPLETE) {
    station.KeepReferenceRunner(task_hash, std::move(runners.reference));
  }
  if (status.ok()) AggregateTiming(request.task.aggregate(), *evidence.mutable_timing());
  return status;
}

absl::Status RunTaskAlone(Station& station, const Request& request, const Observer& observer,
                          v1::Evidence& evidence) {
  ASSIGN_OR_RETURN(const auto runner, station.TakeReferenceRunner(HashTask(request.task)));
  runner->StopOn(observer.stop);
  RETURN_IF_ERROR(AwaitAndDescribe(station, *runner, evidence));
  ASSIGN_OR_RETURN(const Station::Turn turn, station.AwaitTurn(observer.stop));
  for (const v1::TaskCase& size : CasesOf(request.task)) {
    observer.Report(v1::STAGE_DYNAMIC, "studying case " + size.name());
    Report report(evidence, size.name());
    ASSIGN_OR_RETURN(const auto reference,
                     Reference::Open(*runner, station.device(), request.task, size));
    ASSIGN_OR_RETURN(const Lesson lesson, LearnTask(*reference, true));
    NoteWeakTask(*reference, lesson, report);
    report.Cover("sensitivity", v1::CHECK_STATUS_RAN,
                 fmt::format("A review needs {:.1f} GiB of device memory.",
                             std::ldexp(static_cast<double>(reference->plan().needed_bytes), -30)));
  }
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
