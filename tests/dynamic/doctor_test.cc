#include "support/files.h"
#include "support/installation.h"
#include "tests/dynamic/harness.h"

namespace scrutineer::dynamic {
namespace {

namespace fs = std::filesystem;

TEST(Doctor, BlamesABubblewrapThatFailsWithOrWithoutAWord) {
  const auto folder = TemporaryFolder::Create();
  const std::string path = EnvironmentVariable("PATH").value_or("");
  setenv("PATH", (folder->path().string() + ":" + path).c_str(), 1);
  for (const std::string words : {"", "echo 'bwrap: no namespaces' >&2"}) {
    EXPECT_TRUE(WriteFile(folder->path() / "bwrap", "#!/bin/sh\n" + words + "\nexit 1\n").ok());
    fs::permissions(folder->path() / "bwrap", fs::perms::owner_all);
    const HostCheck last = DynamicStage({}).CheckHost().back();
    EXPECT_EQ(last.name, "sandbox");
    EXPECT_FALSE(last.working);
  }
  setenv("PATH", path.c_str(), 1);
}

}  // namespace
}  // namespace scrutineer::dynamic
