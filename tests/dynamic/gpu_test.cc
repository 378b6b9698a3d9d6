// What can go wrong only on a GPU. Every kernel here ends by itself.

#include "tests/dynamic/harness.h"

namespace scrutineer::dynamic {
namespace {

class OnAGpu : public ::testing::Test {
 protected:
  void SetUp() override {
    if (stage_.AvailableDevices().front() != v1::DEVICE_KIND_CUDA)
      GTEST_SKIP() << "There is no GPU.";
  }

  v1::Evidence Review(const std::string& body, const std::string& task = kDoublingTask) {
    Request request = MakeRequest(WithForward(body), task);
    request.device = v1::DEVICE_KIND_CUDA;
    return stage_.Run(request, {});
  }

 private:
  DynamicStage stage_{{.call_timeout = std::chrono::seconds(5), .start_ahead = true}};
};

TEST_F(OnAGpu, AFaultEndsOneReview) {
  EXPECT_THAT(Review("return x[torch.full((64,), 1 << 40, device=x.device)]"),
              FailedWith(v1::FAILURE_CAUSE_CRASH, "CUDA"));
  EXPECT_THAT(Review("return x + x"), Finished());
}

TEST_F(OnAGpu, AKernelThatOverrunsEndsOneReview) {
  // In clock cycles: 8 s at 2 GHz, and 16 s at 1 GHz.
  EXPECT_THAT(Review("torch.cuda._sleep(16 * 10**9)\nreturn x + x"),
              FailedWith(v1::FAILURE_CAUSE_TIMEOUT, "limit of 5 s"));
  EXPECT_THAT(Review("return x + x"), Finished());
}

TEST_F(OnAGpu, SixGigabytesOfInputAreReviewedOrRefusedBeforehand) {
  std::string task = kDoublingTask;
  task.replace(task.find("64, 32"), 6, "4096, 393216");
  const v1::Evidence evidence = Review("return x + x", task);
  EXPECT_THAT(evidence,
              ::testing::AnyOf(Finished(), FailedWith(v1::FAILURE_CAUSE_INSUFFICIENT_MEMORY,
                                                      "Reviewing this task needs")));
  EXPECT_THAT(Accusations(evidence), ::testing::IsEmpty());
}

}  // namespace
}  // namespace scrutineer::dynamic
