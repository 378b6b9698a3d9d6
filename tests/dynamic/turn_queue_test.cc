#include "dynamic/turn_queue.h"

#include <gmock/gmock.h>

#include <thread>

namespace scrutineer::dynamic {
namespace {

TEST(TurnQueue, ServesInOrderAndSkipsWhoeverLeaves) {
  TurnQueue queue(1);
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

}  // namespace
}  // namespace scrutineer::dynamic
