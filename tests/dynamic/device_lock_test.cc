#include "dynamic/scheduling/device_lock.h"

#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "support/failure.h"
#include "support/files.h"

namespace scrutineer::dynamic {
namespace {

TEST(DeviceLock, ServesInOrderAndSkipsWhoeverLeaves) {
  DeviceLock queue(1);
  auto first = queue.Await({});
  std::vector<size_t> served;
  std::vector<std::jthread> waiters;
  for (size_t place = 0; place < 6; ++place) {
    waiters.emplace_back([&, place](const std::stop_token& stop) {
      if (const auto turn = queue.Await(stop); turn.ok()) served.push_back(place);
    });
    while (queue.CountWaiting() <= place) std::this_thread::yield();
  }
  waiters.erase(waiters.begin());
  first->reset();
  for (std::jthread& waiter : waiters) waiter.join();
  EXPECT_THAT(served, ::testing::ElementsAre(1, 2, 3, 4, 5));
}

// Two locks exclude each other through their files alone, as those of two processes do.
TEST(DeviceLock, ProcessesThatShareAFolderTakeTurns) {
  const TemporaryFolder folder = *TemporaryFolder::Create();
  DeviceLock ours(1, folder.path() / "gpu");
  DeviceLock theirs(1, folder.path() / "gpu");
  auto held = ours.TakeIfFree();
  ASSERT_NE(held, nullptr);
  EXPECT_EQ(theirs.TakeIfFree(), nullptr);
  EXPECT_NE(DeviceLock(1, folder.path() / "other gpu").TakeIfFree(), nullptr);

  std::stop_source stop;
  auto cancelled = std::async([&] { return theirs.Await(stop.get_token()).status(); });
  stop.request_stop();
  EXPECT_EQ(FailureOf(cancelled.get()).cause(), v1::FAILURE_CAUSE_CANCELLED);

  auto waiting = std::async([&] { return theirs.Await({}); });
  held.reset();
  const auto turn = waiting.get();
  ASSERT_TRUE(turn.ok());
  EXPECT_EQ(ours.TakeIfFree(), nullptr);
}

TEST(DeviceLock, AFolderThatCannotBeMadeCostsNoTurn) {
  EXPECT_NE(DeviceLock(1, "/dev/null/gpu").TakeIfFree(), nullptr);
}

}  // namespace
}  // namespace scrutineer::dynamic
