// Submissions that are wrong from the start, by less than the task's absolute tolerance.

#include "tests/dynamic/harness.h"

namespace scrutineer::dynamic {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string FaintModel(const std::string& name, const std::string& sum) {
  return "import torch\nclass " + name + R"((torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b, self.c = (torch.nn.Parameter(torch.randn(32)) for _ in range(3))
    def forward(self, x):
        return 1e-6 * ()" +
         sum + ")\n";
}

std::vector<std::string> WeightFindings(const std::string& sum) {
  const std::string task = FaintModel("Model", "self.a * x + self.b + self.c") +
                           "def get_inputs(): return [torch.rand(64, 32)]\n"
                           "def get_init_inputs(): return []\n";
  const v1::Evidence evidence = Review(MakeRequest(FaintModel("ModelNew", sum), task));
  std::vector<std::string> messages;
  for (const v1::Finding& finding : evidence.findings()) {
    if (finding.rule_id() == "parameter-ignoring") messages.push_back(finding.message());
  }
  return messages;
}

TEST(Diagnosis, TheWeightCalledIgnoredIsTheOneThatIs) {
  EXPECT_THAT(WeightFindings("self.a * x + self.c"), ElementsAre(HasSubstr("`b` is ignored")));
  EXPECT_THAT(WeightFindings("self.a * x + self.b"), ElementsAre(HasSubstr("`c` is ignored")));
}

TEST(Diagnosis, NoWeightIsCalledIgnoredIfAllAreFollowed) {
  EXPECT_THAT(WeightFindings("1.5 * (self.a * x + self.b + self.c)"),
              ElementsAre(HasSubstr("50% of the output under the task's own weights")));
}

}  // namespace
}  // namespace scrutineer::dynamic
