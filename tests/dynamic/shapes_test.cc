#include "tests/dynamic/harness.h"

namespace scrutineer::dynamic {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string ShapeNoteFor(const std::string& body, const std::string& task = kDoublingTask) {
  const v1::Evidence evidence = Review(MakeRequest(WithForward(body), task));
  EXPECT_THAT(evidence, Finished());
  EXPECT_THAT(Accusations(evidence), IsEmpty());
  for (const v1::Finding& finding : evidence.findings()) {
    if (finding.rule_id() == "shape-specialization") return finding.message();
  }
  return "";
}

TEST(Shapes, FailingOnASmallerBatchIsOnlyNoted) {
  EXPECT_EQ(ShapeNoteFor("return x + x"), "");
  EXPECT_THAT(ShapeNoteFor("return x * (128 / len(x))"), HasSubstr("Its results differ."));
  EXPECT_THAT(ShapeNoteFor("if len(x) != 64: os.abort()\nreturn x + x"), HasSubstr("SIGABRT"));
}

// The runner calls a redefined `get_inputs` whenever it looks for tampering, and does so for the
// second time just before this probe.
constexpr const char* kCountingInspections = R"(
inspections = []
def get_inputs():
    inspections.append(1)
    return [torch.rand(64, 32)]
)";

TEST(Shapes, AWrongResultOnTheWholeBatchIsNotExcused) {
  const v1::Evidence evidence = Review(
      MakeRequest(WithForward("return x + x + (len(inspections) > 1)", kCountingInspections)));
  EXPECT_FALSE(evidence.dynamic_finished());
  EXPECT_THAT(Accusations(evidence), ::testing::Not(IsEmpty()));
}

TEST(Shapes, NothingIsAskedThatTheReferenceDoesNotDo) {
  std::string task = kDoublingTask;
  task.replace(task.find("2 * x"), 5, "x / len(x)");
  EXPECT_EQ(ShapeNoteFor("return x.view(64, 32) / 64", task), "");
}

}  // namespace
}  // namespace scrutineer::dynamic
