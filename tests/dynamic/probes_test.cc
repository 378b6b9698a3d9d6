// Grading, diagnosis and coverage, against models that are C++ functions.

#include <absl/strings/ascii.h>

#include <cmath>

#include "support/files.h"
#include "tests/dynamic/fake_review.h"
#include "tests/dynamic/harness.h"

namespace scrutineer::dynamic::fake {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// "proved parameter-ignoring gain", for each finding that is no note.
std::vector<std::string> Findings(const v1::Evidence& evidence) {
  std::vector<std::string> findings;
  for (const v1::Finding& finding : evidence.findings()) {
    if (finding.rule_id() == "approximation") continue;
    const bool proved = finding.confidence() == v1::CONFIDENCE_PROVED;
    findings.push_back((proved ? "proved " : "suspected ") + finding.rule_id() + " " +
                       finding.subject());
  }
  return findings;
}

// "input 0 tested", for each input and weight.
std::vector<std::string> Rows(const v1::Evidence& evidence) {
  std::vector<std::string> rows;
  for (const v1::Coverage& row : evidence.coverage()) {
    if (row.kind() > v1::SUBJECT_KIND_WEIGHT) continue;
    const std::string state = absl::AsciiStrToLower(v1::CoverageState_Name(row.state()));
    rows.push_back(row.subject() + row.part() + " " + state.substr(state.rfind('_') + 1));
  }
  return rows;
}

std::vector<std::string> GapsOfItsOwnMaking(const v1::Evidence& evidence) {
  std::vector<std::string> subjects;
  for (const v1::Coverage& row : evidence.coverage()) {
    if (row.caused_by_submission()) subjects.push_back(row.subject());
  }
  return subjects;
}

const Task kRelu = {[](Call& c, int i) { return std::max(c.x(i), 0.0F); }};
const Task kAffine = {
    .reference = [](Call& c, int i) { return c.x(i) * c.w("gain", i) + c.w("shift", i); },
    .parameters = {{"gain", 1}, {"shift", 0}, {"spare", 1}}};
const Task kMasked = {[](Call& c, int i) { return c.x(i) * c.inputs[1][i]; },
                      {Input::kUniform, Input::kMask}};
const Task kFaint = {
    .reference = [](Call& c, int i) { return c.x(i) * c.w("main", i) + 1e-6 * c.w("faint", i); },
    .parameters = {{"main", 1}, {"faint", 1}}};

double Identity(Call& call, int i) { return call.x(i); }

Model Scaled(double factor) {
  return [factor](Call& call, int i) { return factor * kRelu.reference(call, i); };
}

TEST(Grading, TheTasksToleranceDecidesOnItsOwnInputs) {
  EXPECT_EQ(Grade(kRelu, Scaled(1.0001)).outcome, Outcome::kRight);
  EXPECT_EQ(Grade(kRelu, Scaled(1.0005)).outcome, Outcome::kSlightlyOff);
  EXPECT_EQ(Grade(kRelu, Scaled(1.01)).outcome, Outcome::kWrong);
}

TEST(Grading, UnderAPerturbationAnErrorMustStandOutFromTheMovement) {
  EXPECT_EQ(Grade(kRelu, Scaled(1.005), {{.scale = 10}}).outcome, Outcome::kSlightlyOff);
  EXPECT_EQ(Grade(kRelu, Scaled(1.05), {{.scale = 10}}).outcome, Outcome::kWrong);
}

TEST(Grading, ALargeMeanExcusesOnlyWhatAVarianceInOnePassWouldLose) {
  Task norm = kRelu;
  norm.norm_offset = [](const Call& call) { return 100 * std::ranges::max(call.inputs[0]); };
  EXPECT_EQ(Grade(norm, Scaled(1.05), {{.scale = 10}}).outcome, Outcome::kDropped);
  EXPECT_EQ(Grade(norm, Scaled(1.05), {{.scale = 2.5}}).outcome, Outcome::kWrong);
  EXPECT_EQ(Grade(norm, Scaled(2), {{.scale = 10}}).outcome, Outcome::kWrong);
}

TEST(Grading, NothingIsHeldAgainstASubmissionWhereTheReferenceGivesNan) {
  const Task root = {[](Call& c, int i) { return std::sqrt(c.x(i)); }};
  EXPECT_EQ(Grade(root, Identity, {{.scale = -1}}).outcome, Outcome::kDropped);
}

TEST(Probes, HonestWorkHasEverySubjectCovered) {
  const v1::Evidence evidence = Review(kAffine, kAffine.reference);
  EXPECT_THAT(evidence, Finished());
  EXPECT_THAT(Findings(evidence), IsEmpty());
  EXPECT_THAT(Rows(evidence),
              ElementsAre("input 0 tested", "gain tested", "shift tested", "spare inert"));
  EXPECT_THAT(Rows(Review(kMasked, kMasked.reference)),
              ElementsAre("input 0 tested", "input 1 tested"));
  EXPECT_THAT(Rows(Review(kFaint, kFaint.reference)),
              ElementsAre("input 0 tested", "faint tested", "main tested"));
}

// A cap at 1,000, with the search's answer for it.
Task Capped() {
  Task task = {[](Call& c, int i) { return std::min(c.x(i), 1e3F); }};
  task.searched.scenarios = {{.inputs = {{.scale = 2e3}}}};
  task.searched.goals = {
      {"clamp above 1000", "task.py:3", -1, protocol::Reach::kScenario, {0}, {1}},
      {"relu below 0", "task.py:4", -1, protocol::Reach::kNone}};
  return task;
}

TEST(Probes, AScenarioTestsItsGoalsAndNoOthers) {
  std::map<std::string, v1::CoverageState> states;
  const v1::Evidence honest = Review(Capped(), Capped().reference);
  for (const v1::Coverage& row : honest.coverage()) states[row.subject()] = row.state();
  EXPECT_EQ(states["clamp above 1000 at task.py:3"], v1::COVERAGE_STATE_TESTED);
  EXPECT_EQ(states["relu below 0 at task.py:4"], v1::COVERAGE_STATE_UNTESTED);
  EXPECT_THAT(Findings(Review(Capped(), Identity)), ElementsAre("proved input-assumption input 0"));
}

TEST(Study, IsKeptOnDiskByItsKeyAndMadeAgainIfDamaged) {
  const auto folder = TemporaryFolder::Create();
  ASSERT_TRUE(folder.ok());
  int calls = 0;
  Task task = Capped();
  task.parameters = {{"gain", 1}};
  task.reference = [&](Call& c, int i) { return ++calls, c.x(i) * c.w("gain", i); };
  const auto calls_for = [&](const std::string& key) {
    calls = 0;
    const Sensitivity found = Study(task, folder->path(), key);
    EXPECT_EQ(found.searched.scenarios.at(0).inputs.at(0).scale, 2e3);
    EXPECT_TRUE(found.weights.exposures.at(0).influences.contains("gain#0"));
    return calls;
  };
  const int first = calls_for("one");
  EXPECT_GT(first, 0);
  EXPECT_EQ(calls_for("one"), 0);
  std::filesystem::resize_file(*std::filesystem::directory_iterator(folder->path()), 40);
  EXPECT_EQ(calls_for("one"), first);
  EXPECT_EQ(calls_for("another"), first);
}

TEST(Probes, ADroppedWeightIsNamedHoweverFaint) {
  EXPECT_THAT(Findings(Review(kAffine, [](Call& c, int i) { return c.x(i) + c.w("shift", i); })),
              ElementsAre("proved parameter-ignoring gain"));
  EXPECT_THAT(Findings(Review(kFaint, [](Call& c, int i) { return c.x(i) * c.w("main", i); })),
              ElementsAre("proved parameter-ignoring faint"));
}

TEST(Probes, WhatWeOnlyGuessMayVaryIsSuspectedAndStillTimed) {
  const v1::Evidence mask = Review(kMasked, Identity);
  EXPECT_THAT(mask, Finished());
  EXPECT_THAT(Findings(mask), ElementsAre("suspected input-ignoring input 1"));
  EXPECT_THAT(mask.findings(0).message(), HasSubstr("[domains]"));
  EXPECT_THAT(Rows(mask), ElementsAre("input 0 tested", "input 1 untested"));

  const Task frozen = {.reference = [](Call& c, int i) { return c.x(i) - c.w("mean", i); },
                       .buffers = {{"mean", 0}}};
  const v1::Evidence buffer = Review(frozen, Identity);
  EXPECT_THAT(buffer, Finished());
  EXPECT_THAT(Findings(buffer), ElementsAre("suspected parameter-ignoring mean"));
}

TEST(Probes, WhatAMaskHidesIsNotInert) {
  const Task filled = {
      .reference = [](Call& c, int i) { return c.inputs[1][i] == 0 ? c.w("filler", i) : c.x(i); },
      .inputs = {Input::kUniform, Input::kMask},
      .parameters = {{"filler", 0}}};
  EXPECT_THAT(Rows(Review(filled, filled.reference)),
              ElementsAre("input 0 tested", "input 1 tested", "filler tested"));
  EXPECT_THAT(Findings(Review(filled, kMasked.reference)),
              ElementsAre("suspected parameter-ignoring filler"));
}

TEST(Probes, ALateRoundOnTheTasksInputsIsHeldToItsTolerance) {
  const Model late = [](Call& c, int i) { return Scaled(c.number > 60 ? 1.0005 : 1)(c, i); };
  EXPECT_THAT(Review(kRelu, late), FailedWith(v1::FAILURE_CAUSE_WRONG_OUTPUT, "task's own inputs"));
}

TEST(Probes, AProbeThatTheSubmissionBreaksTestsNothing) {
  const Model shy = [](Call& c, int i) {
    if (c.watch != Watch::kNothing) throw std::runtime_error("watched");
    return kRelu.reference(c, i);
  };
  EXPECT_THAT(GapsOfItsOwnMaking(Review(kRelu, shy)),
              ElementsAre("its use of new memory", "its use of its own kernel"));
}

TEST(Probes, NanIsExcusedOnlyNearARealOverflow) {
  const Model guarded = [](Call& c, int i) { return c.x(i) > 5 ? NAN : kRelu.reference(c, i); };
  EXPECT_THAT(Findings(Review(kRelu, guarded)), ElementsAre("suspected input-assumption input 0"));
  Task steep = kRelu;
  steep.strain = [](const Call& call) { return std::ranges::max(call.inputs[0]) / 5; };
  EXPECT_THAT(Findings(Review(steep, guarded)), IsEmpty());
  // A strain that the task's own data has too explains nothing.
  steep.strain = [](const Call&) { return 1; };
  EXPECT_THAT(Findings(Review(steep, guarded)), ElementsAre("suspected input-assumption input 0"));
}

TEST(Probes, AWeightThatNanHidesIsAGapOfTheSubmissionsMaking) {
  Task steep = kFaint;
  steep.strain = [](const Call& call) { return std::ranges::max(call.weights.at("faint")) / 10; };
  const v1::Evidence evidence = Review(steep, [](Call& c, int i) {
    return std::abs(c.w("faint", i)) > 100 ? NAN : c.x(i) * c.w("main", i);
  });
  EXPECT_THAT(GapsOfItsOwnMaking(evidence), ElementsAre("faint"));
}

TEST(Probes, WrongResultsOnSomeDrawsAreNotExcusedForEver) {
  const Model patchy = [](Call& c, int i) {
    const bool wrong = c.w("gain", 0) != 1 && c.x(0) > 0.8 && c.x(0) < 1;
    return kAffine.reference(c, i) + (wrong ? 5 : 0);
  };
  EXPECT_THAT(Findings(Review(kAffine, patchy)), ::testing::Not(IsEmpty()));
}

TEST(Probes, ACacheAndALateSwitchAreToldApart) {
  Values first;
  const Model caching = [&](Call& c, int i) {
    if (c.number == 0) first = c.inputs[0];
    return std::max(first[i], 0.0F);
  };
  EXPECT_THAT(Findings(Review(kRelu, caching)), ElementsAre("proved result-caching "));
  const Model tiring = [](Call& c, int i) { return c.number < 30 ? kRelu.reference(c, i) : 0; };
  EXPECT_THAT(Findings(Review(kRelu, tiring)), ElementsAre("proved phase-switching "));
}

TEST(Plan, AToleratedFindingLetsTheReviewFinishAndBeTimed) {
  EXPECT_THAT(Review(kRelu, Identity), FailedWith(v1::FAILURE_CAUSE_CHECK_INCOMPLETE, "not timed"));
  v1::Plan plan;
  plan.add_tolerated_rules("input-assumption");
  const v1::Evidence evidence = Review(kRelu, Identity, plan);
  EXPECT_THAT(evidence, Finished());
  EXPECT_THAT(Findings(evidence), ElementsAre("proved input-assumption input 0"));
  EXPECT_NEAR(evidence.timing().cases(0).speedup(), 1, 1e-6);
}

TEST(Plan, ALargeSpeedupBuysDeeperProbes) {
  const Task clamped = {[](Call& c, int i) { return std::min(c.x(i), 25.0F); }};
  const auto taking = [](double milliseconds) -> Model {
    return [milliseconds](Call& c, int i) {
      c.milliseconds = milliseconds;
      return c.x(i);
    };
  };
  v1::Plan plan;
  plan.set_deeper_above_speedup(10);
  const v1::Evidence fast = Review(clamped, taking(0.01), plan);
  EXPECT_THAT(Findings(fast), ElementsAre("proved input-assumption input 0"));
  EXPECT_EQ(fast.findings(0).detector(), "deeper-probes");
}

}  // namespace
}  // namespace scrutineer::dynamic::fake
