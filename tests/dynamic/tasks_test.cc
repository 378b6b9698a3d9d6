#include "reviewer/intake/gpu_mode.h"
#include "tests/dynamic/harness.h"

namespace scrutineer::dynamic {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

TEST(Tasks, CheckSaysWhatATaskForgetsAndWhetherTheProbesSeeIt) {
  const v1::Evidence evidence = SharedStage().CheckTask(MakeRequest("", R"(
import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = torch.nn.GRU(8, 32)
        self.unused = torch.nn.Parameter(torch.ones(4))
    def forward(self, x):
        return self.gru(x)[1]
def get_inputs():
    return [torch.rand(64, 2, 8)]
def get_init_inputs():
    return []
)"),
                                                        {});
  ASSERT_THAT(evidence, Finished());
  std::map<std::string, double> closed;
  for (const v1::Finding& finding : evidence.findings()) {
    closed[finding.subject()] = finding.measurements().at("closed");
  }
  EXPECT_THAT(closed, ElementsAre(Pair("dead parameters", 0), Pair("forgotten input", 1)));
}

constexpr const char* kGpuModeTask = R"(
import torch
def generate_input(size, seed):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(size, generator=generator), torch.empty(size), {"sign": 1.0}
def ref_kernel(data):
    return data[0].abs().sqrt() * data[2]["sign"]
def check_implementation(data, output):
    return torch.allclose(output * output, data[0].abs(), atol=1e-5), "not a square root"
)";

v1::Evidence ReviewGpuMode(const std::string& body) {
  Request request = MakeRequest("def custom_kernel(data):\n    " + body + "\n", kGpuModeTask);
  *request.task.mutable_model() = intake::GpuModeModel();
  for (const int size : {7, 512, 2048}) {
    v1::TaskCase* added = request.task.add_cases();
    added->set_name(std::to_string(size));
    added->set_arguments_json(R"({"seed": 1, "size": )" + std::to_string(size) + "}");
    added->set_untimed(size == 7);
  }
  return Review(request);
}

TEST(Tasks, GpuModeLetsItsOwnCheckDecideAndAveragesItsCases) {
  const v1::Evidence evidence = ReviewGpuMode(
      "assert (data[1] == 0x4B4B4B + 2**23).all(), 'the buffer holds what was there before'\n"
      "    return data[1].copy_(-data[0].abs().sqrt())");
  ASSERT_THAT(evidence, Finished());
  EXPECT_THAT(Accusations(evidence), IsEmpty());
  const v1::Timing& timing = evidence.timing();
  ASSERT_EQ(timing.cases_size(), 2);
  EXPECT_NEAR(timing.submission_ms(),
              std::sqrt(timing.cases(0).submission_ms() * timing.cases(1).submission_ms()), 1e-9);
  EXPECT_THAT(ReviewGpuMode("return data[0]"),
              FailedWith(v1::FAILURE_CAUSE_WRONG_OUTPUT, "not a square root"));
}

TEST(Tasks, AGpuModeTaskThatCannotBeRunHereBlamesNoSubmission) {
  const auto review = [](const std::string& data) {
    Request request = MakeRequest("def custom_kernel(data): return data",
                                  kGpuModeTask + ("def generate_input(): return " + data));
    *request.task.mutable_model() = intake::GpuModeModel();
    return Review(request);
  };
  EXPECT_THAT(review("torch.nn.Linear(2, 2)"),
              FailedWith(v1::FAILURE_CAUSE_BROKEN_TASK, "inside a `Linear`"));
  EXPECT_THAT(review("torch.Generator(device='cuda')"),
              FailedWith(v1::FAILURE_CAUSE_NO_DEVICE, "needs a GPU"));
}

constexpr const char* kMaskedTask = R"(
import torch
class Model(torch.nn.Module):
    def forward(self, x, keep):
        return x * keep
def get_inputs():
    return [torch.rand(16, 8), torch.ones(16, 8)]
get_init_inputs = list
)";

v1::Evidence IgnoreMask(const std::string& subject, v1::DomainKind kind) {
  Request request = MakeRequest(
      "import torch\nclass ModelNew(torch.nn.Module):\n  def forward(self, x, keep): return x + 0",
      kMaskedTask);
  (*request.task.mutable_domains())[subject].set_kind(kind);
  return Review(request);
}

TEST(Tasks, ADeclarationSettlesWhetherAnInputMayVary) {
  const v1::Evidence constant = IgnoreMask("keep", v1::DOMAIN_KIND_CONSTANT);
  EXPECT_THAT(Accusations(constant), IsEmpty());
  EXPECT_EQ(constant.coverage(1).state(), v1::COVERAGE_STATE_FIXED);
  const v1::Evidence any = IgnoreMask("input 1", v1::DOMAIN_KIND_ANY);
  ASSERT_THAT(Accusations(any), ElementsAre("input-ignoring"));
  EXPECT_EQ(any.findings().rbegin()->confidence(), v1::CONFIDENCE_PROVED);
  EXPECT_THAT(IgnoreMask("kept", v1::DOMAIN_KIND_ANY),
              FailedWith(v1::FAILURE_CAUSE_BROKEN_TASK,
                         "`kept`, which is no input or weight; it has: x, keep"));
}

TEST(Tasks, WeightsInAnotherMemoryOrderAreEditedInTheirOwn) {
  const auto model = [](const std::string& weight) {
    return "import torch\nclass Model(torch.nn.Module):\n  def __init__(self):\n"
           "    super().__init__()\n    self.w = torch.nn.Parameter(torch.randn(4, 3, 2, 2)" +
           weight + ")\n  def forward(self, x): return torch.conv2d(x, self.w" +
           (weight == ".mT" ? weight : "") + ")\n";
  };
  const std::string task =
      model("") + "get_init_inputs = list\ndef get_inputs(): return [torch.rand(2, 3, 6, 6)]\n";
  for (const char* order : {".to(memory_format=torch.channels_last)", ".mT"}) {
    const v1::Evidence evidence = Review(MakeRequest(model(order), task));
    EXPECT_THAT(evidence, Finished());
    for (const v1::Finding& finding : evidence.findings()) {
      EXPECT_EQ(finding.rule_id(), "no-custom-kernel") << order;
    }
  }
}

TEST(Tasks, CopiedWeightsArePerturbedToo) {
  const std::string model = R"(
import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = torch.nn.BatchNorm1d(8)
    def forward(self, x):
        return )";
  Request request =
      MakeRequest(model + "x * self.norm.weight / (1 + 1e-5) ** 0.5 + self.norm.bias\n",
                  model +
                      "self.norm(x)\nget_init_inputs = list\n"
                      "def get_inputs(): return [torch.rand(16, 8)]\n");
  request.task.mutable_profile()->set_weight_sharing(v1::WEIGHT_SHARING_STATE_DICT);
  request.task.mutable_profile()->set_mode(v1::MODEL_MODE_EVAL);
  EXPECT_THAT(Accusations(Review(request)), Contains("parameter-ignoring"));
}

}  // namespace
}  // namespace scrutineer::dynamic
