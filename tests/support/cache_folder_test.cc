#include "support/cache_folder.h"

#include <gmock/gmock.h>

#include "support/files.h"

namespace scrutineer {
namespace {

namespace fs = std::filesystem;

TEST(CacheFolder, WaitingForALockEndsWithAStop) {
  const auto folder = TemporaryFolder::Create();
  const fs::path path = folder->path() / "new/lock";
  const std::stop_source stopped;
  stopped.request_stop();
  absl::StatusOr<Descriptor> held = Lock(path);
  ASSERT_TRUE(held.ok());
  EXPECT_TRUE(absl::IsCancelled(Lock(path, stopped.get_token()).status()));
  held->Close();
  EXPECT_TRUE(Lock(path, stopped.get_token()).ok());
}

TEST(CacheFolder, TheOldestEntriesThatCostSomethingAreDropped) {
  const auto folder = TemporaryFolder::Create();
  auto time = fs::file_time_type::clock::now();
  for (const std::string name : {"new", "newish", "old", "free"}) {
    ASSERT_TRUE(WriteFile(folder->path() / name, name == "free" ? "" : "12345").ok());
    fs::last_write_time(folder->path() / name, time -= std::chrono::hours(1));
  }
  DropOldest(folder->path(), 10, [](const fs::path& path) { return fs::file_size(path); });
  std::vector<std::string> left;
  for (const fs::path& path : fs::directory_iterator(folder->path()))
    left.push_back(path.filename());
  EXPECT_THAT(left, ::testing::UnorderedElementsAre("new", "newish", "free"));
}

}  // namespace
}  // namespace scrutineer
