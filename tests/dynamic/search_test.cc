// The search of the reference's graph, as a review's coverage shows it.

#include <fmt/format.h>

#include "tests/dynamic/harness.h"

namespace scrutineer::dynamic {
namespace {

using ::testing::IsSupersetOf;
using ::testing::UnorderedElementsAre;

// The first line of `body` is line 7.
std::string TaskWith(const std::string& body, const std::string& layer = "None") {
  return fmt::format(R"(import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = {}
    def forward(self, x):
        {}
def get_inputs():
    return [torch.rand(16, 32)]
def get_init_inputs():
    return []
)",
                     layer, body);
}

// Of the task, submitted as itself: "relu below 0 at task.py:7: searched-inputs".
std::vector<std::string> Decisions(const std::string& task) {
  const v1::Evidence evidence = Review(MakeRequest(task, task));
  EXPECT_THAT(evidence, Finished());
  std::vector<std::string> rows;
  for (const v1::Coverage& row : evidence.coverage()) {
    if (row.kind() != v1::SUBJECT_KIND_DECISION) continue;
    rows.push_back(row.subject() + ": " + (row.probe().empty() ? "untested" : row.probe()));
  }
  return rows;
}

TEST(Search, EachSideOfADecisionIsTestedOrListedWithItsLine) {
  EXPECT_THAT(Decisions(TaskWith("x = x.clamp(-2, 2e4)\n        return x.abs().relu()")),
              UnorderedElementsAre("clamp below -2 at task.py:7: searched-inputs",
                                   "clamp above -2 at task.py:7: shuffled-rounds",
                                   "clamp above 20000 at task.py:7: searched-inputs",
                                   "abs below 0 at task.py:8: searched-inputs",
                                   "abs above 0 at task.py:8: shuffled-rounds",
                                   "relu below 0 at task.py:8: untested",
                                   "relu above 0 at task.py:8: shuffled-rounds"));
}

TEST(Search, WeightsReachWhatANormHidesFromTheInputs) {
  EXPECT_THAT(Decisions(TaskWith("return self.layer(x).clamp(max=700)", "torch.nn.LayerNorm(32)")),
              IsSupersetOf({"clamp above 700 at task.py:7: searched-weights"}));
}

TEST(Search, ABranchOnTheDataGoesBothWays) {
  EXPECT_THAT(Decisions(TaskWith("return x / x.max() if x.max() > 90 else x + 1")),
              UnorderedElementsAre("gt true at task.py:7: searched-inputs",
                                   "gt false at task.py:7: shuffled-rounds"));
}

TEST(Search, AReferenceWithoutGradientsIsSearchedToo) {
  EXPECT_THAT(Decisions(TaskWith("return x.detach().clamp(max=70)")),
              IsSupersetOf({"clamp above 70 at task.py:7: searched-inputs"}));
}

TEST(Search, AnOutputBelowTheToleranceHasNoExactResultWithOtherRandomNumbers) {
  const std::string task =
      TaskWith("return self.layer(x) * torch.rand_like(x) * 1e-5", "torch.nn.Linear(32, 32)");
  const v1::Evidence evidence = Review(MakeRequest(task, task));
  EXPECT_THAT(evidence, Finished());
}

TEST(Search, AnOutputThatIsOnlyRoundingAccusesNobody) {
  // A group of one is its own mean.
  const std::string layer = "torch.nn.GroupNorm(32, 32, affine=False)";
  const v1::Evidence evidence =
      Review(MakeRequest(TaskWith("return self.layer(x.clamp(-1, 1).double()).float()", layer),
                         TaskWith("return self.layer(x.clamp(-1, 1))", layer)));
  EXPECT_THAT(evidence, Finished());
  EXPECT_THAT(Accusations(evidence), ::testing::IsEmpty());
}

}  // namespace
}  // namespace scrutineer::dynamic
