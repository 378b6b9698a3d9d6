#include <future>

#include "dynamic/scheduling/review_run.h"
#include "support/failure.h"
#include "support/files.h"
#include "tests/dynamic/harness.h"

namespace scrutineer::dynamic {
namespace {

// A host with one turn, and submissions whose build lasts until the test ends it.
class HeadStart : public ::testing::Test {
 protected:
  std::future<v1::Evidence> StartBuilding(const std::string& task, const std::string& then = "") {
    const std::string wait = "import time, torch.utils.cpp_extension\nwhile not os.path.exists('" +
                             Signal().string() + "'): time.sleep(0.01)\n";
    return std::async(std::launch::async,
                      [this, request = MakeRequest(WithForward("return x + x", wait + then),
                                                   task)] { return Review(request); });
  }

  v1::Evidence Review(const Request& request) {
    v1::Evidence evidence;
    const absl::Status status = RunSubmission(host_, request, {}, evidence);
    evidence.set_dynamic_finished(status.ok());
    if (!status.ok()) *evidence.mutable_failure() = FailureOf(status);
    return evidence;
  }

  void EndBuilds() { ASSERT_TRUE(WriteFile(Signal(), "").ok()); }

  std::filesystem::path Signal() const { return folder_.path() / "built"; }

  void TearDown() override { unsetenv("SCRUTINEER_CACHE"); }

  bool HasStudiedATask() const {
    const std::filesystem::path studies = cache_.path() / "tasks";
    return std::filesystem::exists(studies) && !std::filesystem::is_empty(studies);
  }

  // Its own, so that no earlier test has studied the task.
  static TemporaryFolder UseNewCache() {
    TemporaryFolder cache = *TemporaryFolder::Create();
    setenv("SCRUTINEER_CACHE", cache.path().c_str(), 1);
    return cache;
  }

  TemporaryFolder cache_ = UseNewCache();
  TemporaryFolder folder_ = *TemporaryFolder::Create();
  const Options options_{.mounts = {folder_.path()}, .build_timeout = std::chrono::seconds(120)};
  DeviceHost host_{options_, *sandbox::FindToolchain(), OpenCpuDevice()};
};

TEST_F(HeadStart, ABuildDoesNotHoldTheDevice) {
  std::future<v1::Evidence> building = StartBuilding(kDoublingTask);
  while (!HasStudiedATask()) {
    ASSERT_EQ(building.wait_for(std::chrono::milliseconds(10)), std::future_status::timeout);
  }
  EXPECT_THAT(Review(MakeRequest(WithForward("return x + x"))), Finished());

  EndBuilds();
  const v1::Evidence evidence = building.get();
  EXPECT_THAT(evidence, Finished());
  EXPECT_THAT(Accusations(evidence), ::testing::IsEmpty());
  EXPECT_GT(evidence.timing().submission_ms(), 0);
}

TEST_F(HeadStart, ABrokenTaskIsReportedUnlessTheBuildFails) {
  std::future<v1::Evidence> built = StartBuilding("1 / 0");
  EndBuilds();
  EXPECT_THAT(built.get(), FailedWith(v1::FAILURE_CAUSE_BROKEN_TASK, "division by zero"));

  const std::string bad_build =
      "torch.utils.cpp_extension.load_inline('bad', 'not C++', no_implicit_headers=True)";
  const std::string failing_call = std::string(kDoublingTask) + "Model.forward = None\n";
  EXPECT_THAT(StartBuilding(failing_call, bad_build).get(),
              FailedWith(v1::FAILURE_CAUSE_BUILD_ERROR, "does not compile"));
}

TEST_F(HeadStart, ProcessesForkedAheadAreUsedOneAtATime) {
  const auto runner = *host_.TakeSubmissionRunner();
  sandbox::Sandbox& box = runner->sandbox();
  ASSERT_TRUE(runner->ForkAhead(3).ok());
  EXPECT_EQ(box.LiveGuests().size(), 0);
  for (int process = 0; process < 4; ++process) {
    ASSERT_TRUE(runner->Spawn().ok());
    ASSERT_TRUE(box.Freeze().ok());
    EXPECT_TRUE(box.StayedFrozen());
    EXPECT_TRUE(runner->Call(protocol::Inspect{}, "it was being inspected").ok());
    EXPECT_FALSE(box.StayedFrozen());
    EXPECT_EQ(box.LiveGuests().size(), 1);
  }
}

}  // namespace
}  // namespace scrutineer::dynamic
