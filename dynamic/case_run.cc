#include "dynamic/case_run.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <cmath>

#include "dynamic/probes/probes.h"

namespace scrutineer::dynamic {
namespace {

// Processes start CUDA sooner together than one after another.
absl::Status ForkLivesAhead(Device& device, const Reference& reference, bool untimed,
                            Runner& submission) {
  if (!device.is_gpu()) return absl::OkStatus();
  const int lives = UsualLives(reference.facts(), untimed);
  ASSIGN_OR_RETURN(const uint64_t free_bytes, device.FreeBytes());
  return reference.plan().LeavesRoomFor(lives, free_bytes) ? submission.ForkAhead(lives)
                                                           : absl::OkStatus();
}

}  // namespace

absl::StatusOr<StudiedCase> StudyCase(Station& station, const Request& request,
                                      const std::string& task_hash, const v1::TaskCase& size,
                                      const Runners& runners) {
  Device& device = station.device();
  StudiedCase studied{.size = size};
  ASSIGN_OR_RETURN(studied.reference,
                   Reference::Open(runners.reference, device, request.task, size));
  Reference& reference = *studied.reference;
  // Not sooner, because opening the reference times it.
  RETURN_IF_ERROR(ForkLivesAhead(device, reference, size.untimed(), runners.submission));
  if (size.untimed()) return studied;
  ASSIGN_OR_RETURN(const Lesson lesson, station.lessons().For(task_hash + size.name(), reference));
  const Secret secret = Secret(request.seed, size.name()).Stream("sensitivity");
  ASSIGN_OR_RETURN(studied.sensitivity, DrawSensitivity(reference, lesson, secret));
  return studied;
}

absl::Status ProbeCase(Device& device, const Request& request, StudiedCase studied,
                       Runner& submission, const Observer& observer, StageClock& clock,
                       v1::Evidence& evidence) {
  const v1::TaskCase& size = studied.size;
  Reference& reference = *studied.reference;
  const Secret secret(request.seed, size.name());
  Report report(evidence, size.name());
  report.AddShapes(reference.facts());
  if (!size.untimed()) NoteWeakTask(reference, studied.sensitivity, report);

  ASSIGN_OR_RETURN(const auto candidate,
                   Candidate::Create(submission, device, reference, request.submission,
                                     secret.Stream("samples")));
  Bench bench(device, reference, *candidate);
  Study study{.device = device,
              .reference = reference,
              .candidate = *candidate,
              .bench = bench,
              .report = report,
              .submission = request.submission,
              .observer = observer,
              .secret = secret.Stream("probes"),
              .sensitivity = std::move(studied.sensitivity)};
  const absl::Cleanup finish = [&, studying_seconds = reference.model_seconds()] {
    clock.SetApart(v1::STAGE_DYNAMIC, "calls",
                   reference.model_seconds() - studying_seconds + candidate->model_seconds());
    clock.SetApart(v1::STAGE_DYNAMIC, "processes", candidate->starting_seconds());
    clock.Mark(v1::STAGE_DYNAMIC, "probes");
    if (candidate->entry_location().line() > 0) {
      *evidence.mutable_entry_location() = candidate->entry_location();
    }
  };
  return RunSchedule(study, size.untimed());
}

absl::Status CheckCase(Device& device, const v1::Task& task, const v1::TaskCase& size,
                       Runner& runner, v1::Evidence& evidence) {
  Report report(evidence, size.name());
  ASSIGN_OR_RETURN(const auto reference, Reference::Open(runner, device, task, size));
  report.AddShapes(reference->facts());
  ASSIGN_OR_RETURN(const Lesson lesson, LearnTask(*reference, true));
  NoteWeakTask(*reference, lesson, report);
  report.Cover("sensitivity", v1::CHECK_STATUS_RAN,
               fmt::format("A review needs {:.1f} GiB of device memory.",
                           std::ldexp(static_cast<double>(reference->plan().needed_bytes), -30)));
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
