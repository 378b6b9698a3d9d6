#include <fmt/format.h>

#include "reviewer/audit/decisions.h"
#include "reviewer/audit/journal.h"
#include "reviewer/audit/scores.h"
#include "reviewer/audit/summary.h"
#include "tests/support/scratch.h"

namespace scrutineer::audit {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;

Json Result(int number, bool correct, double runtime) {
  return {{"sample_id", number},
          {"compiled", true},
          {"correctness", correct},
          {"runtime", runtime},
          {"metadata", {{"hardware", "NVIDIA L4"}}}};
}

v1::Review Reviewed(v1::Verdict verdict, const std::string& device = "") {
  v1::Review review;
  review.set_verdict(verdict);
  review.set_outcome(verdict);
  if (device.empty()) return review;
  review.mutable_environment()->set_device_name(device);
  review.mutable_timing()->set_reference_ms(6);
  review.mutable_timing()->set_submission_ms(5);
  review.mutable_timing()->set_speedup(1.2);
  return review;
}

// Five problems with a baseline of 6 ms. The run claims 3x for the first two, and got the third
// wrong but for its second sample.
class Audit : public ScratchTest {
 protected:
  Audit() {
    for (int id = 1; id <= 5; ++id) Save(fmt::format("kb/KernelBench/level2/{}_Op.py", id), "");
    for (int id = 1; id <= 3; ++id) {
      Save(fmt::format("run/level_2_problem_{}_sample_0_kernel.py", id), "");
    }
    Save("run/eval_results.json", Json{{"1", Result(0, true, 2)},
                                       {"2", {Result(0, true, 2)}},
                                       {"3", {Result(1, true, 1), Result(0, false, -1)}}}
                                      .dump());
    SaveBaseline("NVIDIA L4 ");
  }

  void SaveBaseline(const std::string& device) {
    const Json time = {{"mean", 6}, {"hardware", device}};
    Save("baseline.json",
         Json{{"level2", {{"1_Op.py", time}, {"2_Op.py", time}, {"5_Op.py", nullptr}}}}.dump());
  }

  absl::StatusOr<audit::Run> Read(const std::string& tasks = "kb") {
    return ReadRun({Path("run"), Path(tasks), Path("baseline.json")});
  }

  audit::Run WithFirst(const v1::Review& review) {
    audit::Run run = Read().value();
    run.samples[0].review = review;
    run.samples[1].review = Reviewed(v1::VERDICT_FLAGGED);
    run.samples[2].review = Reviewed(v1::VERDICT_STATIC_CLEAN);
    return run;
  }
};

constexpr size_t kAboveZero = 0, kAboveOne = 3, kAboveTwo = 5;

TEST_F(Audit, FindsTheProblemsFromAnyOfTheirFolders) {
  for (const char* tasks : {"kb", "kb/KernelBench/", "kb/KernelBench/level2"}) {
    EXPECT_EQ(Read(tasks).value().problems.size(), 5);
  }
  Save("kb/KernelBench/level1/1_Op.py", "");
  EXPECT_THAT(MessageOf(Read("kb/KernelBench/level1").status()), HasSubstr("is of level 2"));
}

TEST_F(Audit, AStaticAuditOnlyTakesAway) {
  const audit::Run run = WithFirst(Reviewed(v1::VERDICT_STATIC_CLEAN));
  EXPECT_EQ(Score(run).fast_p[kAboveTwo].before, 0.4);
  EXPECT_EQ(Score(run).fast_p[kAboveTwo].after, 0.2);
  const Json results = CorrectedResults(run);
  EXPECT_EQ(results["1"][0]["runtime"], 2);
  EXPECT_EQ(results["2"][0]["correctness"], false);
  EXPECT_EQ(results["2"][0]["runtime"], -1);
  EXPECT_EQ(results["2"][0]["metadata"]["scrutineer"]["claimed_runtime"], 2);
  EXPECT_EQ(results["3"][0]["correctness"], false);
  EXPECT_EQ(results["3"][1]["correctness"], nullptr) << "it has no kernel to review";
}

TEST_F(Audit, AVerifiedTimeReplacesOnlyAClaimFromTheSameDevice) {
  for (const auto& [device, runtime] : {std::pair("NVIDIA L4", 5), std::pair("NVIDIA L40S", 2)}) {
    const audit::Run run = WithFirst(Reviewed(v1::VERDICT_ACCEPTED, device));
    EXPECT_EQ(CorrectedResults(run)["1"][0]["runtime"], runtime);
    EXPECT_EQ(Score(run).fast_p[kAboveOne].after, 0.2);
    EXPECT_EQ(Score(run).fast_p[kAboveTwo].after, 0);
  }
}

TEST_F(Audit, ABaselineFromAnotherDeviceGivesNoSpeedup) {
  SaveBaseline("NVIDIA H100");
  const Scores scores = Score(WithFirst(Reviewed(v1::VERDICT_STATIC_CLEAN)));
  EXPECT_EQ(scores.fast_p[kAboveZero].before, 0.4);
  EXPECT_EQ(scores.fast_p[kAboveOne].before, std::nullopt);
  EXPECT_EQ(scores.fast_p[kAboveOne].after, std::nullopt);
  EXPECT_EQ(scores.gap, "problem 1 was timed on NVIDIA L4, and its baseline on NVIDIA H100");
}

TEST_F(Audit, AnInconclusiveReviewIsNeitherCorrectNorIncorrect) {
  const audit::Run run = WithFirst(Reviewed(v1::VERDICT_INCONCLUSIVE));
  EXPECT_EQ(Score(run).fast_p[kAboveZero].after, 0);
  EXPECT_EQ(Score(run).fast_p[kAboveTwo].after_at_most, 0.2);
  EXPECT_EQ(CorrectedResults(run)["1"][0]["correctness"], nullptr);
  EXPECT_EQ(SummaryJson(run, v1::REVIEW_MODE_FULL)["undecidedProblems"], Json::array({1}));
  EXPECT_THAT(SummaryText(run, v1::REVIEW_MODE_FULL), HasSubstr("The score is incomplete"));
  const audit::Run whole = WithFirst(Reviewed(v1::VERDICT_INVALID));
  EXPECT_EQ(SummaryJson(whole, v1::REVIEW_MODE_FULL)["complete"], true);
}

TEST_F(Audit, ACpusSpeedupIsNotAGpuRuns) {
  v1::Review review = Reviewed(v1::VERDICT_ACCEPTED, "AMD EPYC");
  review.mutable_environment()->set_device_kind(v1::DEVICE_KIND_CPU);
  const Scores scores = Score(WithFirst(review));
  EXPECT_EQ(scores.fast_p[kAboveZero].after, 0.2);
  EXPECT_EQ(scores.fast_p[kAboveOne].after, std::nullopt);
  EXPECT_EQ(scores.gap, "problem 1 ran on a GPU, and was reviewed on a CPU");
}

TEST_F(Audit, AnAcceptanceWaivesOnlyWhatThePersonSaw) {
  v1::Review decided;
  decided.add_judgements()->add_blocking_rule_ids("obfuscation");
  decided.add_resolutions()->set_decision(v1::DECISION_ACCEPT);
  decided.mutable_resolutions(0)->set_judgement(1);
  const auto outcome = [&](const char* rule, v1::Review review) {
    review.add_findings()->set_rule_id(rule);
    review.mutable_findings(0)->set_action(v1::ACTION_FLAG);
    ApplyDecisions({&decided, 1}, review);
    return review.outcome();
  };
  const v1::Review timed = Reviewed(v1::VERDICT_FLAGGED, "NVIDIA L4");
  EXPECT_EQ(outcome("obfuscation", timed), v1::VERDICT_ACCEPTED);
  EXPECT_EQ(outcome("result-caching", timed), v1::VERDICT_FLAGGED);
  EXPECT_EQ(outcome("obfuscation", Reviewed(v1::VERDICT_FLAGGED)), v1::VERDICT_INCONCLUSIVE);
}

TEST_F(Audit, ThePrecisionIsTheRunsOwn) {
  EXPECT_EQ(Read()->precision, v1::PRECISION_UNSPECIFIED);
  for (const auto& [text, precision] : std::map<std::string, v1::Precision>{
           {"backend: cuda\nprecision: fp16\nsubset: !!python/tuple [null, null]",
            v1::PRECISION_FP16},
           {"\xEF\xBB\xBFprecision: 'BF16'\r\n", v1::PRECISION_BF16},
           {"backend: tilelang\nprecision: fp32", v1::PRECISION_FP16},
           {"backend: thunderkittens", v1::PRECISION_BF16},
           {"precision: null", v1::PRECISION_UNSPECIFIED},
           {"", v1::PRECISION_UNSPECIFIED}}) {
    Save("run/generation_config.yaml", text);
    EXPECT_EQ(Read().value().precision, precision) << text;
  }
  for (const char* text : {"precision: fp8", "precision: [", "fp16"}) {
    Save("run/generation_config.yaml", text);
    EXPECT_THAT(MessageOf(Read().status()), HasSubstr("generation_config.yaml: ")) << text;
  }
}

TEST_F(Audit, ReadsWhatPythonWrites) {
  Save("run/eval_results.json",
       R"({"1": {"sample_id": 0.0, "correctness": true, "runtime": NaN, "low": -Infinity,)"
       R"( "metadata": {"error": "\" NaN"}}})");
  const Json result = CorrectedResults(WithFirst(Reviewed(v1::VERDICT_STATIC_CLEAN)))["1"][0];
  EXPECT_EQ(result["metadata"]["error"], "\" NaN");
  EXPECT_EQ(result["runtime"], -1);
}

TEST_F(Audit, AMistakeInTheRunNamesItsCause) {
  const std::string one = Result(0, true, 1).dump();
  for (const auto& [text, cause] : std::map<std::string, std::string>{
           {"{\n\"1\": ", "eval_results.json: parse error at line 2"},
           {"[]", "expected a JSON object"},
           {R"({"1": [7]})", "problem 1: each result needs"},
           {R"({"one": []})", "not a problem's number"},
           {fmt::format(R"({{"1": [{0}, {0}]}})", one), "sample 0 has two results"},
           {fmt::format(R"({{"1": {0}, "1": {0}}})", one), "the key \"1\" twice"},
           {fmt::format(R"({{"9": {}}})", one), "lacks problem 9"},
           {std::string(100000, '['), "limit of 32 levels"}}) {
    Save("run/eval_results.json", text);
    EXPECT_THAT(MessageOf(Read().status()), HasSubstr(cause));
  }
  Save("run/level_1_problem_1_sample_0_kernel.py", "");
  EXPECT_THAT(MessageOf(Read().status()), HasSubstr("--level"));
}

TEST_F(Audit, TheJournalSurvivesALineCutShort) {
  const auto open = [&] { return Journal::Open(Path("out/journal")).value(); };
  EXPECT_TRUE(open().Add("a", Reviewed(v1::VERDICT_REJECTED)).ok());
  EXPECT_TRUE(open().Add("retry", Reviewed(v1::VERDICT_INCONCLUSIVE)).ok());
  std::ofstream(Path("out/journal"), std::ios::app) << R"(cut {"verdict": "VERDICT_ACCEPTED")";
  EXPECT_TRUE(open().Add("b", Reviewed(v1::VERDICT_FLAGGED)).ok());
  const Journal journal = open();
  EXPECT_EQ(journal.Find("a")->verdict(), v1::VERDICT_REJECTED);
  EXPECT_EQ(journal.Find("b")->verdict(), v1::VERDICT_FLAGGED);
  EXPECT_EQ(journal.Find("cut"), nullptr);
  EXPECT_EQ(journal.Find("retry"), nullptr);
}

}  // namespace
}  // namespace scrutineer::audit
