#include "reviewer/worker/worker.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "reviewer/access/secrets.h"
#include "reviewer/pipeline/examine.h"
#include "reviewer/telemetry/log.h"
#include "reviewer/worker/lease_keeper.h"
#include "support/pause.h"
#include "support/text.h"

namespace scrutineer::reviewer {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;
using telemetry::LogEvent;

constexpr milliseconds kRetryPause{500};
constexpr milliseconds kDrainPoll{20};

// Containers often share a host name and a process id.
std::string UniqueName() {
  std::array<char, 65> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}/{}/{}", ValidUtf8(host.data()), getpid(), access::RandomHex(2));
}

bool IsHopeless(const absl::Status& status) {
  return absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status) ||
         absl::IsUnimplemented(status) || absl::IsFailedPrecondition(status);
}

}  // namespace

Worker::Worker(JobSource& source, Stages& stages, const WorkerOptions& options)
    : source_(source),
      stages_(stages),
      options_(options),
      name_(UniqueName()),
      live_threads_(options.running_jobs + options.reading_jobs) {
  LogEvent(spdlog::level::info, "working", {{"worker", name_}});
  for (int i = 0; i < options.running_jobs + options.reading_jobs; ++i) {
    threads_.emplace_back([this, &lane = i < options.running_jobs ? running_ : reading_] {
      Serve(lane);
      --live_threads_;
    });
  }
}

Worker::~Worker() {
  leasing_.request_stop();
  working_.request_stop();
}

void Worker::Drain(milliseconds patience, const std::function<bool()>& hurry) {
  leasing_.request_stop();
  const Clock::time_point deadline = Clock::now() + patience;
  while (live_threads_ > 0 && Clock::now() < deadline && !hurry()) {
    std::this_thread::sleep_for(kDrainPoll);
  }
  working_.request_stop();
  threads_.clear();
}

absl::Status Worker::status() {
  const std::scoped_lock lock(mutex_);
  return status_;
}

absl::StatusOr<v1::LeaseJobRequest> Worker::Offer(const Lane& lane) {
  v1::LeaseJobRequest request;
  request.set_worker(name_);
  if (!lane.runs) return request;
  for (const v1::DeviceKind kind : stages_.AvailableDevices()) {
    if (options_.device == v1::DEVICE_KIND_UNSPECIFIED || options_.device == kind) {
      request.add_devices(kind);
    }
  }
  if (!request.devices().empty()) return request;
  return absl::FailedPreconditionError(
      "this host cannot review on that device; `scrutineer doctor` says why");
}

absl::StatusOr<v1::LeaseJobResponse> Worker::NextJob(Lane& lane) {
  const std::scoped_lock turn(lane.turn);
  const std::stop_token stop = leasing_.get_token();
  if (stop.stop_requested()) return v1::LeaseJobResponse();
  ASSIGN_OR_RETURN(const v1::LeaseJobRequest request, Offer(lane));
  absl::Status last;
  while (!stop.stop_requested()) {
    absl::StatusOr<v1::LeaseJobResponse> response = source_.Lease(request, stop);
    if (response.ok() ? response->has_job() : IsHopeless(response.status())) return response;
    if (!response.ok() && !stop.stop_requested() && last.code() != response.status().code()) {
      LogEvent(spdlog::level::warn, "cannot lease", {{"error", MessageOf(response.status())}});
    }
    last = response.status();
    if (!response.ok()) Pause(kRetryPause, stop);
  }
  return v1::LeaseJobResponse();
}

void Worker::Serve(Lane& lane) {
  absl::StatusOr<v1::LeaseJobResponse> next = NextJob(lane);
  for (; next.ok() && next->has_job(); next = NextJob(lane)) {
    v1::Job& job = *next->mutable_job();
    if (job.device() == v1::DEVICE_KIND_UNSPECIFIED) job.set_device(options_.device);
    Do(job);
  }
  if (next.ok()) return;
  leasing_.request_stop();
  const std::scoped_lock lock(mutex_);
  status_.Update(next.status());
}

void Worker::Do(const v1::Job& job) {
  const std::string& id = job.lease().review_id();
  LogEvent(spdlog::level::info, "started", {{"review", id}});
  std::stop_source work;
  const std::stop_callback on_shutdown(working_.get_token(), [&] { work.request_stop(); });
  LeaseKeeper keeper(source_, job, work);
  v1::CompleteJobRequest result;
  *result.mutable_lease() = job.lease();
  *result.mutable_evidence() =
      Examine(stages_, job,
              {[&](const v1::Progress& progress) { keeper.Report(progress); }, work.get_token()});

  absl::Status status = absl::CancelledError("stopped before its end");
  const Clock::time_point deadline = Clock::now() + keeper.duration();
  while (!work.stop_requested() && Clock::now() < deadline) {
    status = source_.Complete(result);
    if (status.ok() || IsHopeless(status)) break;
    Pause(kRetryPause, work.get_token());
  }
  if (status.ok()) {
    LogEvent(spdlog::level::info, "delivered", {{"review", id}});
    return;
  }
  LogEvent(spdlog::level::warn, "given up", {{"review", id}, {"error", MessageOf(status)}});
  if (working_.stop_requested()) {
    v1::ReleaseJobRequest release;
    *release.mutable_lease() = job.lease();
    source_.Release(release).IgnoreError();  // The lease expires anyway.
  }
}

}  // namespace scrutineer::reviewer
