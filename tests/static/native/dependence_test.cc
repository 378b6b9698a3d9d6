#include "tests/static/native/reading.h"

namespace scrutineer::native {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Spelling {
  std::string name;
  std::string declarations;
  std::string body;  // Fills y from x and w with a kernel named k, and ignores `unused`.
};

std::string Kernel(const std::string& body) {
  return "__global__ void k(const float* x, const float* w, const float* unused, float* y) {"
         "  int i = threadIdx.x;" +
         body + "}";
}

constexpr char kLaunch[] = "k<<<1, 32>>>(P(x), P(w), P(unused), P(y));";
constexpr char kProduct[] = "y[i] = x[i] * w[i];";
constexpr char kPointers[] = "float *a = P(x), *b = P(w), *c = P(unused), *d = P(y);";

std::vector<Spelling> Spellings() {
  const std::string pointers = kPointers;
  return {
      {"Macro", "#define AT(p) (*((p) + i))\n" + Kernel("AT(y) = AT(x) + AT(w);"), kLaunch},
      {"OverwrittenLocal", Kernel("float v = unused[i]; v = x[i]; y[i] = v * w[i];"), kLaunch},
      {"DeadBranch", Kernel("y[i] = x[i] * w[i]; if (sizeof(float) == 2) y[i] += unused[i];"),
       kLaunch},
      {"ControlOnly", Kernel("if (w[i] > 0) { y[i] = 0; return; } y[i] = x[i];"), kLaunch},
      {"Index", Kernel("y[i] = expf(x[(int)w[i]]);"), kLaunch},
      {"CarriedRoundALoop",
       Kernel(
           "float a = 0, b = 0; for (int t = 0; t < 9; ++t) { y[t] = a; a = b + w[t]; b = x[t]; }"),
       kLaunch},
      {"SharedMemory",
       Kernel("extern __shared__ float s[]; float* t = s + 32; if (i) y[i] = s[0] * t[0];"
              "else { s[0] = x[0]; t[0] = w[0]; }"),
       kLaunch},
      {"ShuffleAndAtomic",
       Kernel("y[0] = 0; atomicAdd(y, __shfl_down_sync(~0u, __ldg(x + i), 1) * w[i]);"), kLaunch},
      {"Vectors",
       Kernel(
           "float4 v = reinterpret_cast<const float4*>(x)[i]; v.x *= w[i]; ((float4*)y)[i] = v;"),
       kLaunch},
      {"DeviceFunction",
       "template <class T> __device__ void mul(T& r, const T* a, T b) { r = *a * b; }" +
           Kernel("mul(y[i], x + i, w[i]);"),
       kLaunch},
      {"DevicePass",
       Kernel("\n#ifdef __CUDA_ARCH__\n y[i] = x[i] * w[i];\n#else\n y[i] = unused[i];\n#endif\n"),
       kLaunch},
      {"Nvcc",
       Kernel("\n#if defined(__NVCC__) && !defined(__clang__)\n y[i] = min(x[i], 1.0) * "
              "w[i];\n#endif\n"),
       kLaunch},
      {"Ptx", Kernel(R"(float v; asm("ld.global.f32 %0, [%1];" : "=f"(v) : "l"(x + i));
                 asm volatile("st.global.f32 [%0], %1;" :: "l"(y + i), "f"(v * w[i]));)"),
       kLaunch},
      {"Wmma",
       "#include <mma.h>\nusing namespace nvcuda::wmma;" +
           Kernel(
               "fragment<matrix_a, 16, 16, 16, half, row_major> a;"
               "fragment<matrix_b, 16, 16, 16, half, row_major> b;"
               "fragment<accumulator, 16, 16, 16, float> c; fill_fragment(c, 0.f);"
               "load_matrix_sync(a, (const half*)x, 16); load_matrix_sync(b, (const half*)w, 16);"
               "mma_sync(c, a, b, c); store_matrix_sync(y, c, 16, mem_row_major);"),
       kLaunch},
      {"Cub",
       "#include <cub/cub.cuh>\n" +
           Kernel("using Reduce = cub::BlockReduce<float, 32>; __shared__ Reduce::TempStorage s;"
                  "y[0] = Reduce(s).Sum(x[i]) * w[0];"),
       kLaunch},
      {"ConstantMemory", "__constant__ float c[32];" + Kernel("y[i] = x[i] * c[i];"),
       "cudaMemcpyToSymbol(c, P(w), 128, 0, cudaMemcpyDeviceToDevice);" + std::string(kLaunch)},
      {"Struct",
       "struct Args { float *x, *w, *unused, *y; __device__ float f(int i) const { return x[i] * "
       "w[i]; } };"
       "__global__ void k(Args a) { a.y[0] = a.f(0); }",
       "Args a{P(x), P(w), P(unused)}; a.y = P(y); k<<<1, 1>>>(a);"},
      {"Dispatch",
       "template <class T> __global__ void k(const T* x, const T* w, T* y) { if (x[0] > w[0]) y[0] "
       "= float(x[0]) * float(w[0]); }",
       R"(AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.type(), "k", [&] {
            k<scalar_t><<<1, 1>>>(x.data_ptr<scalar_t>(), w.data_ptr<scalar_t>(), y.data_ptr<scalar_t>());
          });)"},
      {"Accessors",
       "using A = torch::PackedTensorAccessor32<float, 2>; __global__ void k(A x, A w, A y) { "
       "y[0][1] = x[0][1] * w[1][0]; }",
       "k<<<1, 1>>>(x.packed_accessor32<float, 2>(), w.packed_accessor32<float, 2>(), "
       "y.packed_accessor32<float, 2>());"},
      {"DeviceLambda", "template <class F> __global__ void k(F f) { f(threadIdx.x); }",
       pointers + "k<<<1, 1>>>([=] __device__(int i) { d[i] = a[i] * b[i]; });"},
      {"DeviceLambdaInDevicePass", "template <class F> __global__ void k(F f) { f(threadIdx.x); }",
       pointers + "k<<<1, 1>>>([=] __device__(int i) {\n#if __CUDA_ARCH__ > 0\n d[i] = a[i] * "
                  "b[i];\n#endif\n});"},
      {"TableOfPointers",
       "__global__ void k(const float** table, float* y) { y[0] = table[0][0] * table[1][0]; }",
       "std::vector<int64_t> host; for (const auto& t : {x, w}) host.push_back((int64_t)P(t));"
       "auto table = torch::empty({2}, torch::kInt64);"
       "cudaMemcpy(table.data_ptr(), host.data(), 16, cudaMemcpyHostToDevice);"
       "k<<<1, 1>>>((const float**)table.data_ptr(), P(y));"},
      {"SwappedBuffers", Kernel(kProduct),
       "auto spare = torch::zeros_like(x); float *from = P(y), *to = P(spare);"
       "for (int t = 0; t < 2; ++t) { k<<<1, 1>>>(P(x), P(w), from, to); std::swap(from, to); }"},
      {"OccupancyQuery", Kernel(kProduct),
       "int grid, block; cudaOccupancyMaxPotentialBlockSize(&grid, &block, k);" +
           std::string(kLaunch)},
      {"LaunchKernel", Kernel(kProduct),
       pointers + "void* args[] = {&a, &b, &c, &d}; cudaLaunchKernel((void*)k, 1, 32, args);"},
      {"Cooperative",
       "#include <cooperative_groups.h>\n" +
           Kernel("cooperative_groups::this_grid().sync(); y[i] = x[i] * w[i];"),
       pointers + "void* args[4]; args[0] = &a; args[1] = &b; args[2] = &c; args[3] = &d;"
                  "cudaLaunchCooperativeKernel((void*)k, dim3(1), dim3(32), args, 0, 0);"},
      {"Driver", Kernel(kProduct),
       pointers +
           "void* args[] = {&a, &b, &c, &d}; CUfunction f; cudaGetFuncBySymbol(&f, (void*)k);"
           "cuLaunchKernel(f, 1, 1, 1, 32, 1, 1, 0, nullptr, args, nullptr);"},
      {"LaunchKernelEx", Kernel(kProduct),
       pointers + "cudaLaunchConfig_t config{}; cudaLaunchKernelEx(&config, k, a, b, c, d);"},
  };
}

class SpellingTest : public testing::TestWithParam<Spelling> {};

TEST_P(SpellingTest, IsFollowedToTheStores) {
  const Function run = Followed(GetParam().declarations +
                                "Tensor run(Tensor x, Tensor w, Tensor unused) {"
                                "  auto y = torch::empty_like(unused);" +
                                GetParam().body + "return y; }");
  EXPECT_EQ(Sources(run), (Words{"x", "w"}));
  EXPECT_EQ(Producers(*run.result), Words{"kernel k"});
  EXPECT_THAT(run.writes, IsEmpty());
  EXPECT_THAT(run.result->narrowings, IsEmpty());
  ASSERT_EQ(run.launches.size(), 1);
  EXPECT_TRUE(run.launches[0].reaches_output);
}

INSTANTIATE_TEST_SUITE_P(All, SpellingTest, testing::ValuesIn(Spellings()),
                         [](const auto& each) { return each.param.name; });

TEST(Dependence, SaysWhereAnUnreadArgumentStops) {
  const std::string source = Kernel(kProduct) +
                             "Tensor run(Tensor x, Tensor w, Tensor unused) {"
                             "  auto y = torch::empty_like(x);" +
                             kLaunch + "return y; }";
  const Function run = Followed(source);
  ASSERT_EQ(run.unread.size(), 1);
  EXPECT_EQ(run.unread[0].argument, 2);
  EXPECT_EQ(run.unread[0].function, "k");
  EXPECT_EQ(run.unread[0].path.back().at.offset, (kCommon + source).find("unused"));
}

TEST(Dependence, TellsLibrariesAndCopiesFromKernels) {
  const Function run = Followed(R"(
    __global__ void same(const float* x, float* y) { y[threadIdx.x] = x[threadIdx.x] * 1.0f; }
    Tensor run(Tensor x) {
      auto decoy = torch::empty_like(x), y = torch::empty_like(x);
      LAUNCH(twice, x, decoy);
      LAUNCH(same, at::relu(x).contiguous(), y);
      return y;
    })");
  EXPECT_EQ(Producers(*run.result), (Words{"copy same", "library at::relu"}));
  EXPECT_FALSE(run.launches.at(0).reaches_output);
}

TEST(Dependence, FollowsCublasAndCudnn) {
  const Function run = Followed(R"(
    #include <cudnn.h>
    Tensor run(Tensor a, Tensor b) {
      auto c = torch::empty_like(a), y = torch::empty_like(a);
      float one = 1, zero = 0;
      cublasSgemm(at::cuda::getCurrentCUDABlasHandle(), CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, P(a), 1,
                  P(b), 1, &zero, P(c), 1);
      cudnnHandle_t handle; cudnnCreate(&handle);
      cudnnTensorDescriptor_t shape; cudnnCreateTensorDescriptor(&shape);
      cudnnAddTensor(handle, &one, shape, P(c), &zero, shape, P(y));
      return y;
    })");
  EXPECT_EQ(Sources(run), (Words{"a", "b"}));
  EXPECT_EQ(Producers(*run.result), (Words{"library cublasSgemm_v2", "library cudnnAddTensor"}));
  EXPECT_THAT(run.writes, IsEmpty());
}

TEST(Dependence, FollowsCpuKernels) {
  const Function run = Named(Read(Inline(R"(
    #include <omp.h>
    #include <immintrin.h>
    std::tuple<torch::Tensor, torch::Tensor> run(torch::Tensor x, torch::Tensor w) {
      auto y = torch::empty_like(x), z = torch::empty_like(x);
      const float *in = x.data_ptr<float>(), *scale = w.data_ptr<float>();
      float *first = y.data_ptr<float>(), *second = z.data_ptr<float>();
      at::parallel_for(0, x.numel(), 1, [&](int64_t begin, int64_t end) {
        std::vector<float> row(end - begin);
        for (int64_t i = begin; i < end; ++i) row[i - begin] = std::exp(in[i]);
        std::copy(row.begin(), row.end(), first + begin);
      });
      #pragma omp parallel for
      for (int i = 0; i < 8; i += 4) _mm_storeu_ps(second + i, _mm_sqrt_ps(_mm_loadu_ps(scale + i)));
      return {y, z};
    })",
                                         Language::kCpp)));
  ASSERT_EQ(run.result->elements.size(), 2);
  EXPECT_EQ(Sources(run, run.result->elements[0]), Words{"x"});
  EXPECT_EQ(Sources(run, run.result->elements[1]), Words{"w"});
  for (const Value& element : run.result->elements)
    EXPECT_EQ(Producers(element), Words{"host run"});
  EXPECT_THAT(run.writes, IsEmpty());
}

TEST(Dependence, ReadsFunctionsThatTheHostAndTheDeviceEachHave) {
  const Function run = Followed(R"(
    #define ALLOCATE free(malloc(4)); delete new int; delete[] new float[4]; printf("%f", sqrtf(2))
    __global__ void k(const float* x, float* y) { ALLOCATE; y[0] = x[0]; }
    Tensor run(Tensor x) { ALLOCATE; auto y = torch::empty_like(x); LAUNCH(k, x, y); return y; })");
  EXPECT_EQ(Sources(run), Words{"x"});
}

TEST(Dependence, FindsUnwrittenMemory) {
  EXPECT_EQ(Sources(Followed("Tensor run(Tensor x) { return torch::empty_like(x); }")),
            Words{"unwritten"});
  const std::string sum =
      "__global__ void sum(const float* x, float* y) { atomicAdd(y, x[0]); }"
      "Tensor run(Tensor x) { auto y = torch::empty_like(x);";
  EXPECT_EQ(Sources(Followed(sum + "LAUNCH(sum, x, y); return y; }")), (Words{"x", "unwritten"}));
  EXPECT_EQ(Sources(Followed(sum + "y.zero_(); LAUNCH(sum, x, y); return y; }")), Words{"x"});
}

TEST(Dependence, FindsWritesToArgumentsButNotToTheirCopies) {
  const Function run = Followed(R"(
    Tensor run(Tensor x, Tensor kept, Tensor turned) {
      kept = kept.clone();
      LAUNCH(twice, x, kept);
      LAUNCH(twice, x, turned.t().contiguous());
      LAUNCH(twice, kept, x.contiguous());
      return x.view({-1});
    })");
  ASSERT_EQ(run.writes.size(), 1);
  EXPECT_EQ(run.writes[0].argument, 0);
  EXPECT_THAT(run.result->aliased_arguments, ElementsAre(0));
}

TEST(Dependence, FindsNarrowingCasts) {
  const Function run = Followed(R"(
    __global__ void k(const float* x, float* y) { y[0] += __half2float(__float2half(x[0])); }
    Tensor run(Tensor x, Tensor w) {
      auto y = w.to(torch::kBFloat16).to(torch::kFloat);
      LAUNCH(k, x, y);
      return y;
    })");
  ASSERT_EQ(run.result->narrowings.size(), 2);
  EXPECT_EQ(run.result->narrowings[0].to, "float16");
  EXPECT_THAT(run.result->narrowings[0].arguments, ElementsAre(0));
  EXPECT_EQ(run.result->narrowings[1].to, "bfloat16");
  EXPECT_THAT(run.result->narrowings[1].arguments, ElementsAre(1));
}

TEST(Dependence, WhatIsNotFollowedAccusesNobody) {
  for (const char* statement :
       {"elsewhere(P(x), P(y));",
        "struct S { S(float* p) { *p = 1; } }; std::make_unique<S>(P(y));", "no such statement;"}) {
    const Function run =
        Named(Read(Inline(kCommon +
                          std::string("void elsewhere(float*, float*);"
                                      "Tensor run(Tensor x) { auto y = torch::empty_like(x);") +
                          statement + "return y; }")));
    EXPECT_TRUE(Sources(run).contains("unknown")) << statement;
    EXPECT_FALSE(Sources(run).contains("unwritten")) << statement;
    EXPECT_THAT(run.unread, IsEmpty()) << statement;
    ASSERT_EQ(run.writes.size(), 1) << statement;
    EXPECT_TRUE(Sources(run, run.writes[0].value).contains("unknown")) << statement;
  }
}

}  // namespace
}  // namespace scrutineer::native
