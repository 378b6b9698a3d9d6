#include "dynamic/scheduling/reference_pool.h"

#include <gtest/gtest.h>

namespace scrutineer::dynamic {
namespace {

TEST(ReferencePool, ATasksReviewsShareASlotOnlyIfTheyTakeTurnsSingly) {
  const auto start = [] { return nullptr; };
  for (const bool shared : {true, false}) {
    ReferencePool pool(1, shared);
    const auto first = pool.Take("a", start);
    EXPECT_EQ(pool.Take("a", start) == first, shared);
    EXPECT_NE(pool.Take("b", start), first);
  }
}

TEST(ReferencePool, SlotsInUseAndTheLatestOthersAreKept) {
  ReferencePool pool(1, true);
  std::string started;
  const auto take = [&](char task) {
    return pool.Take({task}, [&] {
      started += task;
      return nullptr;
    });
  };
  const auto held = take('h');
  for (const char task : std::string("aabahb")) take(task);
  EXPECT_EQ(started, "habab");
}

}  // namespace
}  // namespace scrutineer::dynamic
