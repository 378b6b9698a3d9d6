#include <mutex>
#include <thread>

#include "tests/service/store_fixture.h"

namespace scrutineer::store {
namespace {

constexpr Microseconds kLong = std::chrono::hours(1);
// A lease of no length has expired by the next call.
constexpr Microseconds kExpired{0};

class QueueTest : public StoreFixture {
 protected:
  // The review's id, or empty. The worker's name is its token.
  std::string Lease(const std::string& worker, Microseconds duration = kLong,
                    LeaseTerms terms = {.cpu = true}) {
    terms.worker = terms.token = worker;
    terms.duration = duration;
    terms.max_attempts = 2;
    const auto job = store_->Lease(terms).value();
    return job ? job->subject.request.id() : "";
  }

  absl::Status Finish(const std::string& id, const std::optional<std::string>& token) {
    return store_->Finish(id, 1, token, Judged(v1::VERDICT_ACCEPTED)).status();
  }
};

INSTANTIATE_TEST_SUITE_P(On, QueueTest, BothDatabases(), DatabaseName);

TEST_P(QueueTest, AJobHasOneResult) {
  Add(Queued("a"));
  EXPECT_EQ(store_->GetJob("a")->order.seed, UINT64_MAX);
  ASSERT_EQ(Lease("one"), "a");
  EXPECT_EQ(Lease("two"), "");
  v1::Progress progress;
  progress.set_message("timing");
  ASSERT_TRUE(store_->Renew("a", "one", kLong, progress).ok());
  EXPECT_EQ(store_->Peek("a")->progress().message(), "timing");
  EXPECT_EQ(store_->MeasureQueue()->running, 1);
  EXPECT_TRUE(Finish("a", "one").ok());
  EXPECT_TRUE(absl::IsFailedPrecondition(Finish("a", "one")));
  EXPECT_TRUE(absl::IsFailedPrecondition(Finish("a", std::nullopt)));
  EXPECT_EQ(store_->Get("a")->judgements_size(), 1);
}

TEST_P(QueueTest, AStaleWorkerIsRefused) {
  Add(Queued("a"));
  EXPECT_TRUE(absl::IsFailedPrecondition(Finish("a", "")));
  ASSERT_EQ(Lease("stale", kExpired), "a");
  EXPECT_EQ(store_->Peek("a")->state(), v1::REVIEW_STATE_QUEUED);
  EXPECT_TRUE(absl::IsFailedPrecondition(store_->Renew("a", "stale", kLong, {})));
  EXPECT_TRUE(absl::IsFailedPrecondition(Finish("a", "stale")));
  ASSERT_EQ(Lease("fresh"), "a");
  EXPECT_TRUE(absl::IsFailedPrecondition(Finish("a", "stale")));
  EXPECT_TRUE(absl::IsFailedPrecondition(store_->Release("a", "stale")));
  EXPECT_TRUE(Finish("a", "fresh").ok());
}

TEST_P(QueueTest, RacingWorkersShareTheJobsOut) {
  std::vector<std::string> ids;
  for (int i = 0; i < 40; ++i) Add(Queued(ids.emplace_back(std::to_string(i))));
  std::mutex mutex;
  std::vector<std::string> leased;
  {
    std::vector<std::jthread> workers;
    for (const char* name : {"a", "b", "c", "d"}) {
      workers.emplace_back([&, name] {
        for (std::string id = Lease(name); !id.empty(); id = Lease(name)) {
          const std::scoped_lock lock(mutex);
          leased.push_back(id);
        }
      });
    }
  }
  EXPECT_THAT(leased, testing::UnorderedElementsAreArray(ids));
}

TEST_P(QueueTest, LostAttemptsRunOutAndReleasedOnesDoNot) {
  Add(Queued("a"));
  for (int i = 0; i < 3; ++i) {
    ASSERT_EQ(Lease("draining"), "a");
    ASSERT_TRUE(store_->Release("a", "draining").ok());
  }
  EXPECT_EQ(Lease("first", kExpired), "a");
  EXPECT_TRUE(store_->Overdue(2)->empty());
  EXPECT_EQ(Lease("second", kExpired), "a");
  EXPECT_EQ(Lease("third"), "");
  EXPECT_FALSE(store_->Overdue(2)->at(0).past_deadline);
}

TEST_P(QueueTest, RetriedJobsDoNotShareAWorker) {
  for (const char* id : {"killer", "bystander", "new"}) Add(Queued(id));
  ASSERT_EQ(Lease("dead"), "killer");
  ASSERT_EQ(Lease("dead", kExpired), "bystander");
  ASSERT_TRUE(store_->Renew("killer", "dead", kExpired, {}).ok());
  EXPECT_EQ(Lease("next"), "killer");
  EXPECT_EQ(Lease("next"), "new");
  EXPECT_EQ(Lease("other"), "bystander");
}

TEST_P(QueueTest, AJobPastItsDeadlineIsNotLeased) {
  NewReview late = Queued("a");
  late.timeout = kExpired;
  Add(late);
  EXPECT_EQ(Lease("one"), "");
  EXPECT_TRUE(store_->Overdue(2)->at(0).past_deadline);
}

TEST_P(QueueTest, JobsGoToWorkersWithTheirDevice) {
  NewReview lint = Queued("static");
  lint.subject.request.set_mode(v1::REVIEW_MODE_STATIC);
  Add(Queued("gpu", v1::DEVICE_KIND_CUDA));
  Add(Queued("any", v1::DEVICE_KIND_UNSPECIFIED));
  Add(Queued("cpu"));
  Add(lint);
  EXPECT_EQ(Lease("reader", kLong, {}), "static");
  EXPECT_EQ(Lease("gpu", kLong, {.gpu = true}), "gpu");
  EXPECT_EQ(Lease("cpu"), "cpu");
  EXPECT_EQ(Lease("cpu", kLong, {.cpu = true, .last_resort = true}), "");
  EXPECT_EQ(Lease("gpu", kLong, {.gpu = true}), "any");
}

TEST_P(QueueTest, WithNoGpuAnywhereOnlyTheLastResortTakesItsJobs) {
  Add(Queued("gpu", v1::DEVICE_KIND_CUDA));
  Add(Queued("any", v1::DEVICE_KIND_UNSPECIFIED));
  EXPECT_EQ(Lease("cpu"), "any");
  EXPECT_EQ(Lease("cpu"), "");
  EXPECT_EQ(Lease("own", kLong, {.cpu = true, .last_resort = true}), "gpu");
}

}  // namespace
}  // namespace scrutineer::store
