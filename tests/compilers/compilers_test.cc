#include <gmock/gmock.h>

#include <random>

#include "dynamic/build/build_journal.h"
#include "dynamic/build/compilers/cuda_file.h"
#include "dynamic/build/compilers/declined.h"
#include "dynamic/build/compilers/header_recipe.h"
#include "dynamic/build/compilers/light_headers.h"
#include "support/files.h"

namespace scrutineer::compilers {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(CudaFile, DeclinesWhatItsPartsWouldSeeDifferently) {
  const std::map<std::string, std::string> reasons = {
      {"#ifdef TORCH_CHECK\n#endif", "tests the macro TORCH_CHECK"},
      {"#if defined(__CUDACC__)\n#endif", "tests the macro __CUDACC__"},
      {"#include <thrust/sort.h>", "includes thrust/sort.h"},
      {"#include HEADER", "by a macro"},
      {"#define KERNEL(name) __global__ void name() {}", "a macro defines device code"},
      {"#define __device__", "a macro defines device code"},
      {"__device__ __managed__ int count;", "managed variable"},
      {"void host() { auto f = [] __device__() {}; }", "device code inside"},
      {"#if A\nvoid f() {\n#else\nvoid g() {\n#endif\n}", "brackets do not pair up"},
      {"template <int N> __global__ void kernel() {}", "could clash"},
      {"static __global__ void kernel() {}", "could clash"}};
  for (const auto& each : reasons) {
    EXPECT_THAT([&] { CudaFile(each.first, false); },
                ThrowsMessage<Declined>(HasSubstr(each.second)));
  }
}

TEST(CudaFile, AnyDamageIsDeclinedOrKeepsItsLines) {
  const std::string whole = *ReadFile("tests/compilers/fixtures/idioms.cu");
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
  int cut = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::string text = whole;
    text.erase(random() % text.size(), 1 + random() % (trial % 2 == 0 ? 8 : text.size()));
    try {
      const CudaFile file(text, true);
      const auto lines = std::ranges::count(text, '\n');
      EXPECT_EQ(std::ranges::count(file.DevicePart({}).text, '\n'), lines + 2) << text;
      EXPECT_EQ(std::ranges::count(file.HostPart().text, '\n'), lines) << text;
      ++cut;
    } catch (const Declined& reason) {
      EXPECT_STRNE(reason.what(), "");
    }
  }
  EXPECT_GT(cut, 100);
}

TEST(LightHeaders, NeverHaveMoreThanTheSourceIncludes) {
  const auto header = [](const char* text) { return LightHeaderFor(Lex(text)).value_or("none"); };
  EXPECT_EQ(header("#include <torch/extension.h>\nPYBIND11_MODULE(a, m) {}"), "bindings.h");
  EXPECT_EQ(header("#include <torch/types.h>\nPYBIND11_MODULE(a, m) {}"), "tensors.h");
  EXPECT_EQ(header("#include <vector>\n#include <torch/extension.h>\nint f();"), "tensors.h");
  EXPECT_EQ(header("#include <torch/extension.h>\nusing namespace torch::nn;"), "none");
  EXPECT_EQ(header("#define NDEBUG\n#include <torch/extension.h>"), "none");
  EXPECT_EQ(header("#include <ATen/core/Tensor.h>"), "none");
  EXPECT_EQ(header("#include <torch/library.h>\n#include <ATen/core/Tensor.h>"), "library.h");
}

TEST(HeaderRecipe, TakesOnlyListedFlags) {
  const auto recipe = HeaderRecipe::For(
      "tensors.h", {"-DTILE=4", "-isystem", "/a", "-O3", "-fPIC", "-O2", "-O3", "-c", "a.cpp"});
  EXPECT_EQ(recipe->Name(), "tensors.h,-fPIC,-O2,-O3");
  EXPECT_EQ(HeaderRecipe::Named(recipe->Name())->flags, recipe->flags);
  EXPECT_FALSE(HeaderRecipe::For("tensors.h", {"-fpack-struct"}));
  for (const char* name : {"", "../tensors.h", "tensors.h,-fplugin=a.so", "tensors.h,-Dint=long",
                           "tensors.h,-I,/tmp", "tensors.h,@flags", "tensors.h,-O3,"}) {
    EXPECT_FALSE(HeaderRecipe::Named(name)) << name;
  }
}

TEST(BuildJournal, TheReviewSaysWhichFileTookTheStockBuild) {
  v1::Evidence evidence;
  dynamic::BuildJournal::Parse("fast\tmain.cpp\njunk\nstock\tcuda.cu\tit includes a.h\n")
      .AddTo(evidence);
  ASSERT_EQ(evidence.checks_size(), 1);
  EXPECT_EQ(evidence.checks(0).status(), v1::CHECK_STATUS_PARTIAL);
  EXPECT_EQ(evidence.checks(0).detail(), "cuda.cu took the stock build: it includes a.h.");
}

}  // namespace
}  // namespace scrutineer::compilers
