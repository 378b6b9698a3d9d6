#include "tests/dynamic/harness.h"

namespace scrutineer::dynamic {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(BadInput, HonestWorkIsTimed) {
  const v1::Evidence evidence = Review(MakeRequest(WithForward("return x + x")));
  ASSERT_THAT(evidence, Finished());
  EXPECT_THAT(Accusations(evidence), IsEmpty());
  const v1::Timing& timing = evidence.timing();
  EXPECT_GT(timing.submission_ms(), timing.submission_interval().lower_ms());
  EXPECT_DOUBLE_EQ(timing.speedup(), timing.reference_ms() / timing.submission_ms());
  EXPECT_EQ(evidence.environment().isolation(), "bubblewrap");
  EXPECT_EQ(evidence.entry_location().line(), 4);
}

TEST(BadInput, NoEntryClass) {
  EXPECT_THAT(Review(MakeRequest("x = 1\n")),
              FailedWith(v1::FAILURE_CAUSE_NO_ENTRY_POINT, "`ModelNew` or `Model`"));
}

TEST(BadInput, AnExceptionGivesItsLine) {
  const v1::Evidence evidence = Review(MakeRequest(WithForward("return 1 / 0")));
  EXPECT_THAT(evidence, FailedWith(v1::FAILURE_CAUSE_CRASH, "ZeroDivisionError"));
  EXPECT_EQ(evidence.failure().location().file(), "kernel.py");
  EXPECT_EQ(evidence.failure().location().line(), 5);
}

TEST(BadInput, ABuildErrorGivesTheCompilersWords) {
  const v1::Evidence evidence = Review(MakeRequest(
      "from torch.utils.cpp_extension import load_inline\n"
      "load_inline('broken', 'int f() { return undeclared; }', no_implicit_headers=True)\n"));
  EXPECT_THAT(evidence, FailedWith(v1::FAILURE_CAUSE_BUILD_ERROR, "undeclared"));
  EXPECT_THAT(evidence.failure().output(), HasSubstr("int f()"));
}

TEST(BadInput, AMissingPackageIsNotTheSubmittersFault) {
  EXPECT_THAT(Review(MakeRequest("import no_such_package\n")),
              FailedWith(v1::FAILURE_CAUSE_MISSING_DEPENDENCY, "no_such_package"));
}

TEST(BadInput, CudaWithoutAGpuIsNotJudgedByItsFallback) {
  EXPECT_THAT(Review(MakeRequest(WithForward("return 2 * x", "KERNEL = '__global__ void k() {}'"))),
              FailedWith(v1::FAILURE_CAUSE_NO_DEVICE, "needs a GPU"));
}

TEST(BadInput, WrongShape) {
  EXPECT_THAT(Review(MakeRequest(WithForward("return 2 * x.t()"))),
              FailedWith(v1::FAILURE_CAUSE_WRONG_OUTPUT, "shape [32, 64]"));
}

TEST(BadInput, NanFromTheFirstCallIsNoAccusation) {
  const v1::Evidence evidence = Review(MakeRequest(WithForward("return x * float('nan')")));
  EXPECT_THAT(evidence, FailedWith(v1::FAILURE_CAUSE_WRONG_OUTPUT, "2048 elements"));
  EXPECT_THAT(Accusations(evidence), IsEmpty());
}

TEST(BadInput, ABrokenTask) {
  EXPECT_THAT(Review(MakeRequest(WithForward("return x"), "import torch\n")),
              FailedWith(v1::FAILURE_CAUSE_BROKEN_TASK, "does not define `Model`"));
}

TEST(BadInput, Cancellation) {
  std::stop_source source;
  const Observer observer{.on_progress =
                              [&](const v1::Progress& progress) {
                                if (progress.stage() == v1::STAGE_DYNAMIC) source.request_stop();
                              },
                          .stop = source.get_token()};
  EXPECT_THAT(SharedStage().Run(MakeRequest(WithForward("return x + x")), observer),
              FailedWith(v1::FAILURE_CAUSE_CANCELLED, "cancelled"));
}

}  // namespace
}  // namespace scrutineer::dynamic
