// What can go wrong only on a GPU. Every kernel here ends by itself.

#include "tests/dynamic/harness.h"

namespace scrutineer::dynamic {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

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

TEST_F(OnAGpu, ARunnerHasTheFileOfOneGpu) {
  EXPECT_THAT(
      Review("assert sum(n[6:].isdigit() for n in os.listdir('/dev') if 'nvidia' in n) == 1\n"
             "return x + x"),
      Finished());
}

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

std::string TimingDetail(const v1::Evidence& evidence) {
  EXPECT_THAT(evidence, Finished());
  for (const v1::Check& check : evidence.checks()) {
    if (check.name() == "timing") return check.detail();
  }
  return "";
}

constexpr const char* kLoop = "for _ in range(1000): x = -x\n";

// The doubling task, with a long loop of small kernels after `first`.
std::string LoopingTask(const std::string& first) {
  std::string task = kDoublingTask;
  return task.replace(task.find("return 2 * x"), 0, first + "\n        " + kLoop + "        ");
}

TEST_F(OnAGpu, ALoopOfSmallKernelsIsReplayed) {
  EXPECT_THAT(TimingDetail(Review(kLoop + std::string("return x + x"), LoopingTask(""))),
              HasSubstr("CUDA graph"));
  EXPECT_THAT(Accusations(Review("return 2 * x.abs()", LoopingTask(""))),
              ::testing::ElementsAre("input-assumption"));
}

TEST_F(OnAGpu, AReferenceThatCannotBeRecordedIsCalled) {
  // PyTorch knows that the first waits for the GPU. The second fails only once it is recorded.
  for (const char* wait : {"x.sum().item()", "torch.cuda.current_stream().query()"}) {
    const v1::Evidence evidence = Review(kLoop + std::string("return x + x"), LoopingTask(wait));
    EXPECT_THAT(TimingDetail(evidence), Not(HasSubstr("graph")));
  }
}

TEST_F(OnAGpu, ATaskThatCannotRunTwiceInAProcessGetsANewOne) {
  const std::string task =
      std::string(kDoublingTask) + "assert not hasattr(torch, 'ran')\ntorch.ran = 1\n";
  EXPECT_THAT(Review("return x + x", task), Finished());
  EXPECT_THAT(Review("return x + x", task), Finished());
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
