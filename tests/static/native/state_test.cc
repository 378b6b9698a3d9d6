#include "tests/static/native/reading.h"

namespace scrutineer::native {
namespace {

// Whether the result may be what an earlier call made from the contents of its first argument.
bool ReusesWork(const Function& run) {
  for (const Dependence& read : run.result->dependences) {
    for (const StateWrite& write : run.state_writes) {
      if (read.origin == Origin::kState && read.index == write.state &&
          Sources(run, write.value).contains("x")) {
        return true;
      }
    }
  }
  return false;
}

bool Skips(const Function& run) {
  return std::ranges::any_of(run.state_branches, [](const StateBranch& branch) {
    return std::ranges::count(branch.skipped_arguments, 0) > 0;
  });
}

Function Body(const std::string& body) {
  return Followed("Tensor run(Tensor x, Tensor w) {" + body + "}");
}

TEST(State, FindsCachedResults) {
  for (const char* body : {
           "static Tensor y; static void* key; if (key == x.data_ptr()) return y;"
           "key = x.data_ptr(); y = torch::empty_like(x); LAUNCH(twice, x, y); return y;",
           "static std::map<void*, Tensor> seen; auto found = seen.find(x.data_ptr());"
           "if (found != seen.end()) return found->second; return seen[x.data_ptr()] = x * 2;",
           "static const Tensor y = at::relu(x); return y.clone();",
           "struct Memo { bool full; float* kept; }; static Memo memo; auto y = "
           "torch::empty_like(x);"
           "if (!memo.full) { cudaMalloc(&memo.kept, 128); twice<<<1, 32>>>(P(x), memo.kept); "
           "memo.full = true; }"
           "cudaMemcpy(P(y), memo.kept, 128, cudaMemcpyDeviceToDevice); return y;",
       }) {
    const Function run = Body(body);
    EXPECT_TRUE(ReusesWork(run)) << body;
    EXPECT_TRUE(Skips(run)) << body;
  }
}

TEST(State, FindsACacheInDeviceMemory) {
  const Function run = Followed(R"(
    __device__ float kept[32]; __device__ bool full;
    __global__ void k(const float* x, float* y) {
      if (!full) kept[threadIdx.x] = expf(x[threadIdx.x]);
      full = true;
      y[threadIdx.x] = kept[threadIdx.x];
    }
    Tensor run(Tensor x) { auto y = torch::empty_like(x); LAUNCH(k, x, y); return y; })");
  EXPECT_TRUE(ReusesWork(run));
  EXPECT_TRUE(Skips(run));
}

TEST(State, ACachedMaskSkipsNoCall) {
  EXPECT_FALSE(Skips(Followed(R"(
    __global__ void k(const float* x, const float* mask, float* y) { if (mask[0] != 0) y[0] = 2 * x[0]; }
    Tensor run(Tensor x, Tensor w) {
      static Tensor mask = w.clone();
      auto y = torch::zeros_like(x);
      k<<<1, 1>>>(P(x), P(mask), P(y));
      return y;
    })")));
}

TEST(State, PassesWorkspacesAndCachedWeights) {
  for (const char* body : {
           "static Tensor s; if (!s.defined() || s.numel() < x.numel()) s = torch::empty_like(x);"
           "if (x.numel() > 0) LAUNCH(twice, x, s); return s + w;",
           "struct Pool { int64_t size = 0; float* data = nullptr; }; static auto* pool = new Pool;"
           "if (pool->size < x.numel()) { cudaMalloc((void**)&pool->data, 128); pool->size = "
           "x.numel(); }"
           "auto y = torch::empty_like(x); twice<<<1, 32>>>(P(x), pool->data);"
           "twice<<<1, 32>>>(pool->data, P(y)); return y;",
           "static std::unordered_map<int64_t, Tensor> by_size; Tensor& s = by_size[x.numel()];"
           "if (!s.defined()) s = torch::empty_like(x); LAUNCH(twice, x, s); return s.clone();",
           "static std::vector<float> s; s.resize(8); auto y = torch::empty_like(x);"
           "for (int i = 0; i < 8; ++i) s[i] = P(x)[i]; for (int i = 0; i < 8; ++i) P(y)[i] = s[7 "
           "- i]; return y;",
           "static Tensor turned; if (!turned.defined()) turned = w.t().contiguous(); return "
           "x.matmul(turned);",
       }) {
    const Function run = Body(body);
    EXPECT_FALSE(ReusesWork(run)) << body;
    EXPECT_FALSE(Skips(run)) << body;
    EXPECT_FALSE(Sources(run).contains("unwritten")) << body;
  }
}

TEST(State, TellsCountingCallsFromInitialising) {
  const auto switches = [](const std::string& test) {
    const Function run =
        Body("static int calls = 0; auto y = torch::zeros_like(x); ++calls;" + test + "return y;");
    return std::ranges::any_of(run.state_branches, [](const StateBranch& branch) {
      return branch.counts_calls && branch.changes_work;
    });
  };
  EXPECT_TRUE(switches("if (calls > 5) return y; LAUNCH(twice, x, y);"));
  EXPECT_TRUE(switches("const bool checked = calls % 10 == 0; if (checked) LAUNCH(twice, x, y);"));
  EXPECT_FALSE(switches("if (calls == 1) LAUNCH(twice, w, y); LAUNCH(twice, x, y);"));
  EXPECT_FALSE(switches("if (calls > 5) printf(\"warm\"); LAUNCH(twice, x, y);"));
}

TEST(State, AVariableThatNeverChangesIsAConstant) {
  const Function run = Followed(
      "float scale = 2; bool on = true;"
      "Tensor run(Tensor x) { if (!on) return x; return x * scale; }");
  EXPECT_EQ(Sources(run), Words{"x"});
  EXPECT_TRUE(run.state_branches.empty());
}

}  // namespace
}  // namespace scrutineer::native
