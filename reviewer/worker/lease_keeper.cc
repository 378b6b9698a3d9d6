#include "reviewer/worker/lease_keeper.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "support/pause.h"
#include "support/text.h"

namespace scrutineer::reviewer {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// Each renewal is a write to the store, and is also how a cancellation is noticed.
constexpr milliseconds kShortestInterval{200};
constexpr milliseconds kLongestInterval{2000};
constexpr size_t kMaxProgressBytes = 1000;

}  // namespace

LeaseKeeper::LeaseKeeper(JobSource& source, const v1::Job& job, std::stop_source work)
    : source_(source),
      duration_(google::protobuf::util::TimeUtil::DurationToMilliseconds(job.lease_duration())),
      work_(std::move(work)) {
  *renewal_.mutable_lease() = job.lease();
  thread_ = std::jthread([this](const std::stop_token& stop) { Keep(stop); });
}

void LeaseKeeper::Report(const v1::Progress& progress) {
  const std::scoped_lock lock(mutex_);
  renewal_.mutable_progress()->set_stage(progress.stage());
  renewal_.mutable_progress()->set_message(
      ValidUtf8(progress.message().substr(0, kMaxProgressBytes)));
  has_news_ = true;
}

void LeaseKeeper::Keep(const std::stop_token& stop) {
  const milliseconds interval = std::min(duration_ / 4, kLongestInterval);
  Clock::time_point renewed = Clock::now();
  while (Pause(std::min(interval, kShortestInterval), stop)) {
    std::unique_lock lock(mutex_);
    if (!std::exchange(has_news_, false) && Clock::now() - renewed < interval) continue;
    const v1::RenewLeaseRequest renewal = renewal_;
    lock.unlock();
    const absl::Status status = source_.Renew(renewal);
    if (status.ok()) renewed = Clock::now();
    if (absl::IsFailedPrecondition(status) || Clock::now() - renewed > duration_) {
      work_.request_stop();
      return;
    }
  }
}

}  // namespace scrutineer::reviewer
