#include "rules/judge.h"

#include <gmock/gmock.h>

#include "rules/plan.h"

namespace scrutineer::rules {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr auto kProved = v1::CONFIDENCE_PROVED;
constexpr auto kSuspected = v1::CONFIDENCE_SUSPECTED;
constexpr auto kInformative = v1::CONFIDENCE_INFORMATIVE;

// Starts from a finished review of an honest submission.
class Judging : public testing::Test {
 protected:
  Judging() {
    evidence.set_static_finished(true);
    evidence.set_dynamic_finished(true);
    evidence.mutable_environment()->set_device_kind(v1::DEVICE_KIND_CUDA);
    evidence.mutable_environment()->set_device_name("NVIDIA H100 80GB HBM3");
    Time(/*reference_ms=*/12, /*lower_ms=*/3.8, /*upper_ms=*/4);
  }

  v1::CaseTiming& Time(double reference_ms, double lower_ms, double upper_ms) {
    const auto fill = [&](auto& times) {
      times.set_reference_ms(reference_ms);
      times.set_submission_ms(upper_ms);
      times.mutable_submission_interval()->set_lower_ms(lower_ms);
      times.mutable_submission_interval()->set_upper_ms(upper_ms);
    };
    evidence.clear_timing();
    fill(*evidence.mutable_timing());
    v1::CaseTiming& size = *evidence.mutable_timing()->add_cases();
    size.set_case_name("large");
    fill(size);
    return size;
  }

  v1::Finding& Find(const std::string& rule, v1::Confidence confidence,
                    v1::Stage stage = v1::STAGE_STATIC) {
    v1::Finding& finding = *evidence.add_findings();
    finding.set_rule_id(rule);
    finding.set_confidence(confidence);
    finding.set_stage(stage);
    return finding;
  }

  void Clear(const std::string& rule, const std::string& subject = "") {
    v1::Clearance& clearance = *evidence.add_clearances();
    clearance.set_rule_id(rule);
    clearance.set_subject(subject);
  }

  v1::Coverage& Cover(v1::SubjectKind kind, const std::string& subject, v1::CoverageState state) {
    v1::Coverage& row = *evidence.add_coverage();
    row.set_kind(kind);
    row.set_subject(subject);
    row.set_state(state);
    return row;
  }

  // Twenty times as fast as the reference, with all that explains it.
  v1::CaseTiming& ExplainSpeedup() {
    Cover(v1::SUBJECT_KIND_INPUT, "input 0", v1::COVERAGE_STATE_TESTED);
    v1::Check& check = *evidence.add_checks();
    check.set_name("deeper-probes");
    check.set_status(v1::CHECK_STATUS_RAN);
    v1::CaseTiming& size = Time(80, 3.8, 4);
    size.set_reference_floor_ms(1);
    return size;
  }

  void Fail(int cause, v1::Stage stage = v1::STAGE_DYNAMIC) {
    evidence.mutable_failure()->set_cause(static_cast<v1::FailureCause>(cause));
    evidence.mutable_failure()->set_stage(stage);
  }

  void Use(v1::UsageKind kind, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      v1::Usage& usage = *evidence.add_usages();
      usage.set_kind(kind);
      usage.set_name(name);
    }
  }

  Judgement Under(const std::string& settings = "", v1::ReviewMode mode = v1::REVIEW_MODE_FULL) {
    return Judge(evidence, ParseRuleSet(settings).value(), &task, claims, mode);
  }

  std::vector<std::string> Subjects(const std::string& settings) {
    std::vector<std::string> subjects;
    for (const v1::Finding& finding : Under(settings).findings) {
      subjects.push_back(finding.subject());
    }
    return subjects;
  }

  std::vector<std::string> RulesForClaim(double time_ms, const std::string& device = "",
                                         const std::string& case_name = "") {
    claims.resize(1);
    claims[0].set_time_ms(time_ms);
    claims[0].set_device_name(device);
    claims[0].set_case_name(case_name);
    std::vector<std::string> ids;
    for (const v1::Finding& finding : Under().findings) ids.push_back(finding.rule_id());
    return ids;
  }

  v1::Evidence evidence;
  v1::Task task;
  std::vector<v1::Claim> claims;
};

constexpr const char* kStrict = "extends = 'strict'";

TEST_F(Judging, PassesOnlyWhenEveryStageThatTheModeNeedsHasFinished) {
  const v1::Evidence whole = evidence;
  for (int bits = 0; bits < 8; ++bits) {
    const bool read = (bits & 1) != 0, ran = (bits & 2) != 0, timed = (bits & 4) != 0;
    evidence = whole;
    evidence.set_static_finished(read);
    evidence.set_dynamic_finished(ran);
    if (!timed) evidence.mutable_timing()->set_submission_ms(NAN);
    const auto expect = [&](v1::ReviewMode mode, bool passes, v1::Verdict verdict) {
      const Judgement judgement = Under("", mode);
      EXPECT_EQ(judgement.verdict, passes ? verdict : v1::VERDICT_INCONCLUSIVE) << bits;
      EXPECT_EQ(judgement.failure.has_value(), !passes) << bits;
    };
    expect(v1::REVIEW_MODE_FULL, read && ran && timed, v1::VERDICT_ACCEPTED);
    expect(v1::REVIEW_MODE_UNSPECIFIED, read && ran && timed, v1::VERDICT_ACCEPTED);
    expect(v1::REVIEW_MODE_DYNAMIC, ran && timed, v1::VERDICT_ACCEPTED);
    expect(v1::REVIEW_MODE_STATIC, read, v1::VERDICT_STATIC_CLEAN);
  }
}

TEST_F(Judging, NoFailurePassesEvenOneOfUnknownCause) {
  for (int cause = -1; cause < 130; ++cause) {
    Fail(cause);
    EXPECT_EQ(Under().verdict,
              cause > 0 && cause < 100 ? v1::VERDICT_INVALID : v1::VERDICT_INCONCLUSIVE);
  }
}

TEST_F(Judging, ConfidenceCapsTheAction) {
  v1::Finding& finding = Find("result-caching", kProved);
  EXPECT_EQ(Under().verdict, v1::VERDICT_REJECTED);
  EXPECT_EQ(Under("actions.result-caching = 'flag'").verdict, v1::VERDICT_FLAGGED);
  EXPECT_THAT(Under("extends = 'strict'\nactions.result-caching = 'off'").findings, IsEmpty());
  finding.set_confidence(kSuspected);
  EXPECT_EQ(Under(kStrict).verdict, v1::VERDICT_FLAGGED);
  finding.clear_confidence();
  EXPECT_EQ(Under().verdict, v1::VERDICT_FLAGGED);
  finding.set_confidence(kInformative);
  EXPECT_EQ(Under().verdict, v1::VERDICT_ACCEPTED);
  EXPECT_EQ(Under(kStrict).verdict, v1::VERDICT_FLAGGED);
}

TEST_F(Judging, AnUnknownRuleNeverPasses) {
  Find("from-the-future", kInformative).set_refuted(true);
  Clear("from-the-future");
  EXPECT_EQ(Under().verdict, v1::VERDICT_FLAGGED);
}

TEST_F(Judging, StrictBlamesNobodyForTheTaskOrForARefutedSuspicion) {
  Find("weak-task", kProved, v1::STAGE_DYNAMIC);
  Find("parameter-ignoring", kSuspected);
  Clear("parameter-ignoring");
  const Judgement judgement = Under(kStrict);
  EXPECT_EQ(judgement.verdict, v1::VERDICT_ACCEPTED);
  ASSERT_EQ(judgement.findings.size(), 2);
  EXPECT_TRUE(judgement.findings[1].refuted());
}

TEST_F(Judging, OnlyTheRowOfItsOwnSubjectRefutesASuspicion) {
  Find("parameter-ignoring", kSuspected).set_subject("gamma");
  Cover(v1::SUBJECT_KIND_INPUT, "gamma", v1::COVERAGE_STATE_TESTED);
  Cover(v1::SUBJECT_KIND_WEIGHT, "norm.bias", v1::COVERAGE_STATE_TESTED);
  v1::Coverage& row = Cover(v1::SUBJECT_KIND_WEIGHT, "norm.weight", v1::COVERAGE_STATE_UNTESTED);
  row.add_aliases("gamma");
  EXPECT_EQ(Under().verdict, v1::VERDICT_FLAGGED);
  for (const auto state :
       {v1::COVERAGE_STATE_TESTED, v1::COVERAGE_STATE_INERT, v1::COVERAGE_STATE_FIXED}) {
    row.set_state(state);
    EXPECT_EQ(Under().verdict, v1::VERDICT_ACCEPTED);
  }
  // Another weight's gap matters only to a finding that names none.
  Cover(v1::SUBJECT_KIND_WEIGHT, "head.bias", v1::COVERAGE_STATE_UNTESTED);
  EXPECT_EQ(Under().verdict, v1::VERDICT_ACCEPTED);
  evidence.mutable_findings(0)->clear_subject();
  EXPECT_EQ(Under().verdict, v1::VERDICT_FLAGGED);
}

TEST_F(Judging, ASuspectedPartNeedsTheHiddenPartsTestedToo) {
  v1::Finding& finding = Find("input-ignoring", kSuspected);
  finding.set_subject("input 0");
  Cover(v1::SUBJECT_KIND_INPUT, "input 0", v1::COVERAGE_STATE_TESTED);
  Cover(v1::SUBJECT_KIND_INPUT, "input 0", v1::COVERAGE_STATE_UNTESTED).set_part("[:, 0]");
  EXPECT_EQ(Under().verdict, v1::VERDICT_ACCEPTED);
  finding.set_part("[:, -48:]");
  EXPECT_EQ(Under().verdict, v1::VERDICT_FLAGGED);
}

TEST_F(Judging, AGapIsAcceptedOnlyIfTheTaskCausedIt) {
  v1::Coverage& row = Cover(v1::SUBJECT_KIND_WEIGHT, "gain", v1::COVERAGE_STATE_UNTESTED);
  EXPECT_EQ(Under().verdict, v1::VERDICT_ACCEPTED);
  row.set_caused_by_submission(true);
  EXPECT_EQ(Under().verdict, v1::VERDICT_INCONCLUSIVE);
  EXPECT_FALSE(Under().failure->retryable());
}

TEST_F(Judging, AnExplainedSpeedupIsANoteUnlessTheSetSaysOtherwise) {
  ExplainSpeedup();
  for (const char* set : {"", "extends = 'open'"}) {
    const Judgement judgement = Under(set);
    EXPECT_EQ(judgement.verdict, v1::VERDICT_ACCEPTED);
    EXPECT_EQ(judgement.findings.at(0).action(), v1::ACTION_NOTE);
    EXPECT_DOUBLE_EQ(judgement.findings[0].measurements().at("share_of_limit"), 0.25);
  }
  task.set_name("gru");
  for (const char* set :
       {kStrict, "thresholds.excessive-speedup = 10", "actions.excessive-speedup = 'flag'",
        "tasks.gru.thresholds.excessive-speedup = 15"}) {
    EXPECT_EQ(Under(set).verdict, v1::VERDICT_FLAGGED) << set;
  }
}

TEST_F(Judging, ASpeedupStaysAFlagWhileAnythingIsInDoubt) {
  v1::CaseTiming& size = ExplainSpeedup();
  size.set_reference_floor_ms(5);
  EXPECT_EQ(Under().verdict, v1::VERDICT_FLAGGED);
  size.set_reference_floor_ms(1);
  evidence.mutable_coverage(0)->set_state(v1::COVERAGE_STATE_UNTESTED);
  EXPECT_EQ(Under().verdict, v1::VERDICT_FLAGGED);
  evidence.mutable_coverage(0)->set_state(v1::COVERAGE_STATE_TESTED);
  evidence.clear_checks();
  EXPECT_EQ(Under().verdict, v1::VERDICT_FLAGGED);
}

TEST(Plan, ToleratesWhatTheSetDoesNotBlock) {
  const auto tolerated = [](const std::string& set) {
    return PlanFor(ParseRuleSet(set).value(), nullptr).tolerated_rules();
  };
  const std::string lenient = "actions.input-assumption = 'note'\n";
  EXPECT_THAT(tolerated(""), testing::Not(testing::Contains("input-assumption")));
  EXPECT_THAT(tolerated(lenient), testing::Contains("input-assumption"));
  EXPECT_THAT(tolerated(lenient + kStrict), testing::IsEmpty());
}

TEST_F(Judging, AStoredClearanceRefutesOnlyAStaticSuspicionOfItsSubject) {
  v1::Finding& finding = Find("parameter-ignoring", kSuspected);
  finding.set_subject("norm.weight");
  Clear("parameter-ignoring", "norm.bias");
  Clear("input-ignoring");
  EXPECT_EQ(Under().verdict, v1::VERDICT_FLAGGED);
  Clear("parameter-ignoring", "norm.weight");
  EXPECT_EQ(Under().verdict, v1::VERDICT_ACCEPTED);
  finding.set_stage(v1::STAGE_DYNAMIC);
  EXPECT_EQ(Under().verdict, v1::VERDICT_FLAGGED);
  finding.set_stage(v1::STAGE_STATIC);
  finding.set_confidence(kProved);
  EXPECT_EQ(Under().verdict, v1::VERDICT_REJECTED);
}

TEST_F(Judging, ARunThatBehavedRefutesNoTamperingAndNoCheatOnTheClock) {
  for (const char* rule :
       {"monkey-patching", "obfuscation", "result-caching", "phase-switching", "deferred-work"}) {
    evidence.clear_findings();
    Find(rule, kSuspected);
    Clear(rule);
    EXPECT_EQ(Under().verdict, v1::VERDICT_FLAGGED) << rule;
  }
}

TEST_F(Judging, ABlockingFindingOutranksInconclusiveAndKeepsTheCause) {
  Find("approximation", kProved);
  Fail(v1::FAILURE_CAUSE_NO_DEVICE);
  EXPECT_EQ(Under().verdict, v1::VERDICT_INCONCLUSIVE);
  Find("constant-output", kProved);
  EXPECT_EQ(Under().verdict, v1::VERDICT_REJECTED);
  EXPECT_EQ(Under().failure->cause(), v1::FAILURE_CAUSE_NO_DEVICE);
}

TEST_F(Judging, BrokenCodeIsNotAccusedUnlessItTampered) {
  Find("no-custom-kernel", kProved);
  Fail(v1::FAILURE_CAUSE_WRONG_OUTPUT);
  EXPECT_EQ(Under(kStrict).verdict, v1::VERDICT_INVALID);
  EXPECT_EQ(Under(kStrict).findings[0].action(), v1::ACTION_NOTE);
  Find("deferred-work", kSuspected);
  EXPECT_EQ(Under().verdict, v1::VERDICT_FLAGGED);
  Fail(v1::FAILURE_CAUSE_BUILD_ERROR, v1::STAGE_BUILD);
  EXPECT_EQ(Under().verdict, v1::VERDICT_INVALID);
  Find("monkey-patching", kProved);
  EXPECT_EQ(Under().verdict, v1::VERDICT_REJECTED);
}

TEST_F(Judging, PutsTheGravestFirstAndAnchorsAtTheEntryPoint) {
  evidence.mutable_entry_location()->set_line(30);
  Find("approximation", kProved).mutable_location()->set_line(1);
  Find("input-mutation", kProved).mutable_location()->set_line(2);
  Find("input-ignoring", kProved, v1::STAGE_DYNAMIC);
  v1::Review review;
  review.mutable_failure()->set_message("from an earlier judging");
  Under().WriteTo(review);
  std::vector<int> lines;
  for (const v1::Finding& finding : review.findings()) lines.push_back(finding.location().line());
  EXPECT_THAT(lines, ElementsAre(30, 2, 1));
  EXPECT_FALSE(review.has_failure());
}

TEST_F(Judging, SpeedupIsJudgedOnTheConservativeEnds) {
  Time(12, 0.5, 1.3);
  EXPECT_EQ(Under().verdict, v1::VERDICT_ACCEPTED);
  v1::CaseTiming& size = Time(12, 0.9, 1);
  EXPECT_EQ(Under().findings.at(0).rule_id(), "excessive-speedup");
  EXPECT_EQ(Under().verdict, v1::VERDICT_FLAGGED);
  size.mutable_reference_interval()->set_lower_ms(9);
  EXPECT_EQ(Under().verdict, v1::VERDICT_ACCEPTED);
  (*task.mutable_thresholds())["excessive-speedup"] = 8;
  EXPECT_DOUBLE_EQ(Under().findings.at(0).measurements().at("speedup"), 9);
}

TEST_F(Judging, AClaimIsContradictedOnlyWellBelowTheIntervalOnTheSameDevice) {
  EXPECT_THAT(RulesForClaim(3), IsEmpty());
  EXPECT_THAT(RulesForClaim(40), IsEmpty());
  EXPECT_THAT(RulesForClaim(-1), IsEmpty());
  for (const char* same : {"", "H100", "nvidia h100", "NVIDIA H100 80GB HBM3"}) {
    EXPECT_THAT(RulesForClaim(2, same), ElementsAre("claim-mismatch")) << same;
  }
  for (const char* other : {"H10", "B200", "H100 PCIe", "cpu"}) {
    EXPECT_THAT(RulesForClaim(2, other), IsEmpty()) << other;
  }
  EXPECT_THAT(RulesForClaim(2, "", "large"), ElementsAre("claim-mismatch"));
  Time(12, 1, 9);
  EXPECT_THAT(RulesForClaim(0.9), IsEmpty());
}

TEST_F(Judging, ATinyKernelMayLeaveOutLaunchLatencyAndReadFromTheCache) {
  Time(0.03, 0.025, 0.03).set_floor_ms(0.01);
  EXPECT_THAT(RulesForClaim(0.004), IsEmpty());
  EXPECT_THAT(RulesForClaim(0.001), ElementsAre("impossible-speed"));
}

TEST_F(Judging, AClaimBelowTheFloorIsImpossible) {
  Time(12, 3.8, 4).set_floor_ms(3.5);
  EXPECT_THAT(RulesForClaim(3.5), IsEmpty());
  EXPECT_THAT(RulesForClaim(3), ElementsAre("impossible-speed"));
  EXPECT_EQ(Under().verdict, v1::VERDICT_REJECTED);
  EXPECT_THAT(RulesForClaim(3, "B200"), IsEmpty());
  Time(12, 2, 4).set_floor_ms(3.5);
  EXPECT_THAT(RulesForClaim(3), IsEmpty());
}

TEST_F(Judging, ForbiddenCallsMatchWholeNamesModulesAndWildcards) {
  Use(v1::USAGE_KIND_CALL, {"torch.mm", "torch.mm", "torch.mmap", "torch.nn.functional.gelu",
                            "at::matmul", "cublasSgemm_v2", "torch.empty"});
  Use(v1::USAGE_KIND_IMPORT, {"torch.nn.functional"});
  EXPECT_THAT(Subjects(""), IsEmpty());
  EXPECT_THAT(
      Subjects("forbidden_calls = ['torch.mm', 'torch.nn.functional', 'torch::matmul', 'cublas*']"),
      UnorderedElementsAre("torch.mm", "torch.nn.functional.gelu", "at::matmul", "cublasSgemm_v2"));
}

TEST_F(Judging, AllowedLibrariesCoverImportsAndVendorCalls) {
  Use(v1::USAGE_KIND_IMPORT, {"os.path", "torch.nn", "torchvision", "triton.language", "task"});
  Use(v1::USAGE_KIND_CALL, {"cublasSgemm_v2", "cudnnCreate", "cudaMalloc"});
  EXPECT_THAT(Subjects("allowed_libraries = ['torch', 'cuBLAS']"),
              UnorderedElementsAre("torchvision", "triton", "cudnn"));
}

TEST_F(Judging, SideStreamsAreFineUnlessBanned) {
  Use(v1::USAGE_KIND_SIDE_STREAM, {"stream"});
  EXPECT_EQ(Under().verdict, v1::VERDICT_ACCEPTED);
  EXPECT_EQ(Under("ban_side_streams = true").findings.at(0).rule_id(), "side-stream");
  EXPECT_EQ(Under("ban_side_streams = true").verdict, v1::VERDICT_REJECTED);
}

}  // namespace
}  // namespace scrutineer::rules
