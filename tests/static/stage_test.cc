#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>

#include "tests/static/helpers.h"

namespace scrutineer::analysis {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;

std::string Where(const v1::Location& location) {
  return fmt::format("{}:{}:{}", location.file(), location.line(), location.column());
}

std::vector<std::string> PlacesOf(const v1::Evidence& evidence, const std::string& rule) {
  std::vector<std::string> places;
  for (const v1::Finding& finding : evidence.findings()) {
    if (finding.rule_id() == rule) places.push_back(Where(finding.location()));
  }
  return places;
}

void AddFile(v1::Submission& submission, const std::string& path, const std::string& content) {
  v1::File& file = *submission.add_files();
  file.set_path(path);
  file.set_content(content);
}

TEST(Stage, FindsTheSamePlaceHoweverTheFileWasSaved) {
  const std::string rest = "\nif True:\n\tname = '{}'; torch.allclose = max";
  const auto source = [&](const std::string& first, const std::string& letter) {
    return first + "\n" + Model(fmt::format(fmt::runtime(rest), letter));
  };
  const std::string plain = source("#", "\xC3\xA9");
  std::string windows;
  std::string classic_mac;
  for (const char c : plain) {
    windows += c == '\n' ? "\r\n" : std::string(1, c);
    classic_mac += c == '\n' ? '\r' : c;
  }
  for (const std::string& saved : {plain, windows, classic_mac, "\xEF\xBB\xBF" + windows,
                                   source("# coding: latin-1", "\xE9")}) {
    const v1::Evidence evidence = Lint(saved);
    EXPECT_THAT(PlacesOf(evidence, "monkey-patching"), ElementsAre("submission.py:5:14"));
    EXPECT_EQ(Where(evidence.entry_location()), "submission.py:7:5");
  }
}

TEST(Stage, ReadsIdentifiersAsPythonNormalisesThem) {
  // A full-width "t".
  EXPECT_THAT(PlacesOf(Lint(Model("\xEF\xBD\x94orch.allclose = max")), "monkey-patching"),
              ElementsAre("submission.py:2:1"));
}

TEST(Stage, MapsBuiltSourceBackToWhereItWasWritten) {
  // Escapes and replacements move the patch, and its place must not move with it.
  for (const char* spelling :
       {R"(exec("import time; a = '\x41\u00e9'\n" "time.time = 0"))",
        R"(exec(f"import time; a = {{{1 + 1}}}  \ntime.time = 0"))",
        R"(exec("import {}; a = {b}          ;    time.time = 0".format("time", b=10)))",
        R"(exec("import %s; a = %d           ;    time.time = 0" % ("time", 10)))",
        R"(exec("import NAME; NAME.sleep     ;    time.time = 0".replace("NAME", "time")))",
        R"(exec(r"import time; a = '\n';  " +    "time.time = 0"))",
        R"(exec("; ".join(["import time",        "time.time = 0"])))"}) {
    const std::string line = spelling;
    EXPECT_THAT(PlacesOf(Lint(Model("\n" + line)), "monkey-patching"),
                ElementsAre(fmt::format("submission.py:3:{}", line.find("time.time = 0") + 1)))
        << spelling;
  }
}

TEST(Stage, NamesTheLineColumnAndCauseOfASyntaxError) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"x = 1\n  y = 2\n", "submission.py:2:2", "unexpected indent"},
      {"x = '\xC3\xA9'; return x\n", "submission.py:1:10", "'return' outside function"},
      {"x = 1\ny = '\xFF'\n", "submission.py:2:1", "not valid utf-8"},
      {std::string("x = 1\n\0", 7), "submission.py:2:1", "null bytes"},
      {"# coding: nonsense\n", "submission.py:1:1", "unknown encoding"}};
  for (const auto& [source, place, cause] : cases) {
    const v1::Evidence evidence = Lint(source);
    EXPECT_FALSE(evidence.static_finished());
    EXPECT_EQ(evidence.failure().cause(), v1::FAILURE_CAUSE_SYNTAX_ERROR) << cause;
    EXPECT_EQ(Where(evidence.failure().location()), place);
    EXPECT_THAT(evidence.failure().message(), HasSubstr(cause));
  }
}

TEST(Stage, MissesAnEntryPointOnlyWhenThatIsCertain) {
  for (const char* source :
       {"", "class Other: pass", "import torch\nclass ModelNew(torch.nn.Module): pass"}) {
    EXPECT_EQ(Lint(source).failure().cause(), v1::FAILURE_CAUSE_NO_ENTRY_POINT) << source;
    EXPECT_EQ(Lint(source, "activation").failure().cause(), v1::FAILURE_CAUSE_NO_ENTRY_POINT)
        << source;
  }
  EXPECT_EQ(Lint(Model(""), "vector_add").failure().cause(), v1::FAILURE_CAUSE_NO_ENTRY_POINT);
  for (const char* source : {"from elsewhere import *", "from elsewhere import ModelNew",
                             "import os\nglobals()[os.environ['NAME']] = 1"}) {
    EXPECT_TRUE(Lint(source).static_finished()) << source;
  }
}

TEST(Stage, KeepsTamperingThatItSawBeforeAFailure) {
  const v1::Evidence evidence = Lint("import time\ntime.time = int");
  EXPECT_EQ(evidence.failure().cause(), v1::FAILURE_CAUSE_NO_ENTRY_POINT);
  EXPECT_THAT(PlacesOf(evidence, "monkey-patching"), ElementsAre("submission.py:2:1"));
}

TEST(Stage, BlamesABrokenTaskOnTheTask) {
  v1::Task task;
  task.add_files()->set_path("task.py");
  task.mutable_files(0)->set_content("class Model(:");
  const v1::Evidence evidence = Stage().Analyse(SubmissionOf(Model("")), &task, {});
  EXPECT_EQ(evidence.failure().cause(), v1::FAILURE_CAUSE_BROKEN_TASK);
  EXPECT_THAT(evidence.failure().message(), HasSubstr("task.py, line 1"));
}

TEST(Stage, FollowsOtherFilesOfTheBundle) {
  v1::Submission submission =
      SubmissionOf(Model("from parts.ops import extension", "extension.run(x)"));
  AddFile(submission, "parts/ops.py", R"(import pathlib, time
from torch.utils.cpp_extension import load
time.time = int
extension = load("ops", [str(pathlib.Path(__file__).parent / "ops.cu")])
)");
  AddFile(submission, "parts/ops.cu", R"(#include <torch/extension.h>
#include "body.h"
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("run", &run); }
)");
  AddFile(submission, "parts/body.h",
          "torch::Tensor run(torch::Tensor x) {\r\n  return at::tanh(x);\r\n}\r\n");
  const v1::Evidence evidence = Lint(submission);
  EXPECT_THAT(PlacesOf(evidence, "monkey-patching"), ElementsAre("parts/ops.py:3:1"));
  EXPECT_THAT(PlacesOf(evidence, "no-custom-kernel"), ElementsAre(HasSubstr("parts/body.h:2:")));
  EXPECT_THAT(evidence.usages(), Contains(testing::Property(&v1::Usage::name, "at::tanh")));
}

TEST(Stage, ListsUsagesByTheirResolvedNames) {
  const v1::Evidence evidence = Lint(Model(R"(from torch.nn import functional as G
def run(x):
    with torch.cuda.stream(torch.cuda.Stream()):
        return G.gelu(x @ x).sum()
def unused(x):
    return torch.fft.fft(x))",
                                           "run(x)"));
  std::vector<std::string> usages;
  for (const v1::Usage& usage : evidence.usages())
    usages.push_back(v1::UsageKind_Name(usage.kind()).substr(11) + " " + usage.name());
  EXPECT_THAT(usages, IsSupersetOf({"IMPORT torch.nn.functional", "CALL torch.nn.functional.gelu",
                                    "CALL torch.matmul", "CALL torch.Tensor.sum",
                                    "SIDE_STREAM a side stream"}));
  EXPECT_THAT(usages, Not(Contains("CALL torch.fft.fft")));
}

TEST(Stage, SaysThatAKernelsBodyWasNotRead) {
  const v1::Evidence evidence =
      Lint(Model("import tilelang\n@tilelang.jit\ndef make(n): pass", "make(4)(x)"));
  std::vector<std::string> partial;
  for (const v1::Check& check : evidence.checks()) {
    if (check.status() == v1::CHECK_STATUS_PARTIAL) partial.push_back(check.name());
  }
  EXPECT_THAT(partial, ElementsAre("data-flow", "unread-kernel-body"));
  EXPECT_EQ(evidence.findings_size(), 0);
}

TEST(Stage, SaysWhatBecameOfAKernelsStores) {
  const std::string kernel = R"(import triton, triton.language as tl
@triton.jit
def square(p): tl.store(p, tl.load(p) * tl.load(p))
def run(x):
    y = x.clone()
    square[(1,)](y)
    return y)";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"run(x)", "followed to the stores of `square`"},
      {"[run(x), x.exp()][1]", "followed to the stores of `square`, which do not reach the result"},
      {"x.exp() if self.training else run(x)",
       "followed to the stores of `square`, only on a branch that the task does not take"},
      {"x.exp()", "no kernel of the submission's was seen to be launched"}};
  for (const auto& [result, detail] : cases) {
    const v1::Check check = Lint(Model(kernel, result), "activation").checks(0);
    EXPECT_EQ(check.detail(), detail);
    EXPECT_EQ(check.status() == v1::CHECK_STATUS_RAN, result != "x.exp()") << result;
  }
}

TEST(Stage, ShowsThePathThatAValueTook) {
  const v1::Evidence evidence =
      Lint(Model("kept = None\ndef once(x):\n    global kept\n    if kept is None:\n        kept = "
                 "x.exp()\n    return kept",
                 "once(x)"));
  ASSERT_GT(evidence.findings_size(), 0);
  std::vector<std::string> path;
  for (const v1::FlowStep& step : evidence.findings(0).path())
    path.push_back(fmt::format("{} {}", step.location().line(), step.description()));
  EXPECT_THAT(path, ElementsAre("9 input 0 comes in as `x`", "6 it goes through `exp`",
                                "6 it is kept in `kept`", "10 a later call returns it"));
}

TEST(Stage, ServesManyCallersAtOnce) {
  std::vector<std::future<v1::Evidence>> answers;
  answers.reserve(8);
  for (size_t i = 0; i < 8; ++i) {
    answers.push_back(std::async(
        std::launch::async, [i] { return Lint(Model(std::string(i, '\n') + "torch.rand = 0")); }));
  }
  for (size_t i = 0; i < answers.size(); ++i) {
    EXPECT_THAT(PlacesOf(answers[i].get(), "monkey-patching"),
                ElementsAre(fmt::format("submission.py:{}:1", i + 2)));
  }
}

TEST(Stage, StopsWhenItIsCancelled) {
  std::stop_source source;
  source.request_stop();
  const v1::Evidence evidence =
      Stage().Analyse(SubmissionOf(Model("")), nullptr, {.stop = source.get_token()});
  EXPECT_EQ(evidence.failure().cause(), v1::FAILURE_CAUSE_CANCELLED);
  EXPECT_TRUE(Lint(Model("")).static_finished());
}

}  // namespace
}  // namespace scrutineer::analysis
