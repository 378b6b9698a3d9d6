#include "dynamic/device/gpu_nodes.h"

#include "tests/support/scratch.h"

namespace scrutineer::dynamic {
namespace {

class GpuNodes : public ScratchTest {
 protected:
  std::vector<std::string> NamesFor(const std::string& bus_id) {
    const auto nodes = FindGpuNodes(bus_id, Path("host")).value();
    std::vector<std::string> names;
    std::ranges::transform(nodes, std::back_inserter(names),
                           [](const auto& node) { return node.filename().string(); });
    return names;
  }
};

TEST_F(GpuNodes, OpenOnlyTheGpuThatWasAskedFor) {
  for (const std::string name : {"nvidia5", "nvidiactl", "nvidia-uvm", "nvidia-nvswitch0"}) {
    Save("host/dev/" + name, "");
  }
  const auto its_own = testing::ElementsAre("nvidia5", "nvidiactl", "nvidia-uvm");
  EXPECT_THAT(NamesFor("0000:3B:00.0"), its_own);

  Save("host/dev/nvidia0", "");
  EXPECT_FALSE(FindGpuNodes("0000:3B:00.0", Path("host")).ok()) << "it could be either";
  Save("host/proc/driver/nvidia/gpus/0000:3b:00.0/information", "IRQ: \t 0\nDevice Minor: \t 5\n");
  EXPECT_THAT(NamesFor("0000:3B:00.0"), its_own);
}

}  // namespace
}  // namespace scrutineer::dynamic
