#include "support/files.h"
#include "tests/dynamic/harness.h"

namespace scrutineer::dynamic {
namespace {

namespace fs = std::filesystem;

// It checks that the precompiled headers are read-only, and asks for one with a plug-in.
constexpr const char* kStockExtension = R"py(
from torch.utils.cpp_extension import load_inline
assert not os.access(os.environ['SCRUTINEER_HEADERS'], os.W_OK)
source = 'torch::Tensor twice(torch::Tensor x) { return x + x; }'
extension = load_inline('twice', source, functions=['twice'])
with open(os.environ['TORCH_EXTENSIONS_DIR'] + '/journal', 'a') as journal:
    journal.write('missing\ttensors.h,-fplugin=/tmp/mine.so\n')
)py";

TEST(Build, AStockExtensionUsesAHeaderThatOnlyTheSupervisorMakes) {
  const auto cache = TemporaryFolder::Create();
  setenv("SCRUTINEER_CACHE", cache->path().c_str(), 1);
  DynamicStage stage({.variables = {{"OMP_NUM_THREADS", "1"}}});
  const v1::Evidence evidence =
      stage.Run(MakeRequest(WithForward("return extension.twice(x)", kStockExtension)), {});
  unsetenv("SCRUTINEER_CACHE");

  ASSERT_THAT(evidence, Finished());
  EXPECT_EQ(evidence.checks(0).name(), "fast-build");
  EXPECT_EQ(evidence.checks(0).status(), v1::CHECK_STATUS_RAN) << evidence.checks(0).detail();
  std::vector<std::string> precompiled;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(cache->path())) {
    if (file.path().extension() == ".gch") precompiled.push_back(file.path().filename());
  }
  EXPECT_THAT(precompiled, ::testing::ElementsAre("bindings.h.gch"));
}

// It tells of a build that depends on a variable, unless an earlier one has been restored.
constexpr const char* kBuildByVariable = R"py(
import torch.utils.cpp_extension
folder = os.environ['TORCH_EXTENSIONS_DIR']
if not os.path.exists(folder + '/journal'):
    os.makedirs(folder, exist_ok=True)
    with open(folder + '/journal', 'w') as journal:
        journal.write('stock\ta.cu\t' + os.environ['REASON'] + '\n')
)py";

TEST(Build, OtherVariablesGetAnotherBuild) {
  const auto cache = TemporaryFolder::Create();
  setenv("SCRUTINEER_CACHE", cache->path().c_str(), 1);
  for (const std::string reason : {"first", "second"}) {
    DynamicStage stage({.variables = {{"REASON", reason}}});
    const v1::Evidence evidence =
        stage.Run(MakeRequest(WithForward("1 / 0", kBuildByVariable)), {});
    EXPECT_EQ(evidence.checks(0).detail(), "a.cu took the stock build: " + reason + ".");
  }
  unsetenv("SCRUTINEER_CACHE");
}

}  // namespace
}  // namespace scrutineer::dynamic
