#include "reviewer/pipeline/examine.h"

#include <gmock/gmock.h>

namespace scrutineer::reviewer {
namespace {

class FixedStages : public Stages {
 public:
  v1::Evidence read;
  v1::Evidence run;
  bool ran = false;
  bool throws = false;

  v1::Evidence Read(const v1::Submission&, const v1::Task*, const Observer&) override {
    return read;
  }
  v1::Evidence Run(const dynamic::Request&, const Observer&) override {
    ran = true;
    if (throws) throw std::runtime_error("no memory");
    return run;
  }
  v1::Evidence CheckTask(const dynamic::Request&, const Observer&) override { return {}; }
  absl::StatusOr<std::vector<dynamic::HostCheck>> CheckHost(const Observer&) override {
    return std::vector<dynamic::HostCheck>();
  }
  std::vector<v1::DeviceKind> AvailableDevices() override { return {}; }
};

TEST(Examine, ASyntaxErrorEndsTheReviewAndAFindingDoesNot) {
  FixedStages stages;
  stages.read = FailedWith(v1::FAILURE_CAUSE_SYNTAX_ERROR, "bad", false);
  EXPECT_EQ(Examine(stages, {}, {}).failure().stage(), v1::STAGE_STATIC);
  EXPECT_FALSE(stages.ran);
  stages.read.Clear();
  stages.read.add_findings()->set_confidence(v1::CONFIDENCE_PROVED);
  stages.run.add_findings();
  EXPECT_EQ(Examine(stages, {}, {}).findings_size(), 2);
}

TEST(Examine, AFailureToReadOutlastsARunThatPassesAndYieldsToOneThatFails) {
  FixedStages stages;
  stages.read = FailedWith(v1::FAILURE_CAUSE_INTERNAL, "the analyser crashed", true);
  stages.run.set_dynamic_finished(true);
  const v1::Evidence passed = Examine(stages, {}, {});
  EXPECT_TRUE(passed.dynamic_finished());
  EXPECT_EQ(passed.failure().cause(), v1::FAILURE_CAUSE_INTERNAL);
  stages.run = FailedWith(v1::FAILURE_CAUSE_CRASH, "SIGSEGV", false);
  const v1::Failure failure = Examine(stages, {}, {}).failure();
  EXPECT_EQ(failure.cause(), v1::FAILURE_CAUSE_CRASH);
  EXPECT_FALSE(failure.retryable());
}

TEST(Examine, AnExceptionIsOurFailure) {
  FixedStages stages;
  stages.throws = true;
  const v1::Failure failure = Examine(stages, {}, {}).failure();
  EXPECT_EQ(failure.cause(), v1::FAILURE_CAUSE_INTERNAL);
  EXPECT_EQ(failure.message(), "no memory");
}

TEST(Examine, BytesThatAreNotTextLeaveTheEvidenceReadable) {
  FixedStages stages;
  stages.run.add_findings()->add_path()->set_description("caf\xe9");
  (*stages.run.mutable_findings(0)->mutable_measurements())["\xff"] = 1;
  v1::Evidence received;
  ASSERT_TRUE(received.ParseFromString(Examine(stages, {}, {}).SerializeAsString()));
  EXPECT_EQ(received.findings(0).path(0).description(), "caf\uFFFD");
}

TEST(Examine, EvidenceTooLargeToSendKeepsItsProofsAndDoesNotPass) {
  FixedStages stages;
  stages.run.set_dynamic_finished(true);
  stages.run.add_checks()->set_detail(std::string(size_t{13} << 20, 'x'));
  stages.run.add_findings()->set_confidence(v1::CONFIDENCE_PROVED);
  const v1::Evidence evidence = Examine(stages, {}, {});
  EXPECT_EQ(evidence.failure().cause(), v1::FAILURE_CAUSE_CHECK_INCOMPLETE);
  EXPECT_EQ(evidence.findings_size(), 1);
  EXPECT_LT(evidence.ByteSizeLong(), 1000);
}

}  // namespace
}  // namespace scrutineer::reviewer
