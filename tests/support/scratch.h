#pragma once

#include <gmock/gmock.h>

#include <string>

#include "support/files.h"

namespace scrutineer {

class ScratchTest : public testing::Test {
 protected:
  std::string Path(const std::string& name) const { return (folder_.path() / name).string(); }

  std::string Save(const std::string& name, const std::string& content) const {
    EXPECT_TRUE(WriteFile(Path(name), content).ok());
    return Path(name);
  }

 private:
  TemporaryFolder folder_ = TemporaryFolder::Create().value();
};

}  // namespace scrutineer
