#pragma once

#include <gmock/gmock.h>

#include "reviewer/store/store.h"
#include "tests/support/scratch.h"

namespace scrutineer::store {

// An empty store, on "sqlite" or on "postgres". postgres.py starts the server for the second.
class StoreFixture : public ScratchTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override;

  static NewReview Queued(const std::string& id, v1::DeviceKind device = v1::DEVICE_KIND_CPU);
  static NewReview Finished(const std::string& id, v1::Verdict verdict,
                            const std::vector<std::string>& rules = {});
  static Assessment Judged(v1::Verdict verdict, const std::vector<std::string>& rules = {});

  v1::Review Add(const NewReview& review) {
    return store_->Add({&review, 1}, {}).value()[0].review;
  }
  std::vector<std::string> Listed(const v1::ReviewFilter& filter = {});

  std::string url_;
  std::unique_ptr<Store> store_;
};

inline auto BothDatabases() { return testing::Values("sqlite", "postgres"); }
inline std::string DatabaseName(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

}  // namespace scrutineer::store
