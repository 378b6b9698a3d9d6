#include "tests/static/native/reading.h"

namespace scrutineer::native {
namespace {

bool Joined(const Function& run) { return std::ranges::all_of(run.launches, &Launch::joined); }

Function Body(const std::string& body) {
  return Followed(
      "#include <ATen/cuda/CUDAEvent.h>\n"
      "Tensor run(Tensor x) { auto y = torch::empty_like(x);" +
      body + "return y; }");
}

constexpr char kSide[] =
    "cudaStream_t s; cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking);"
    "twice<<<1, 32, 0, s>>>(P(x), P(y)); cudaEvent_t done; cudaEventCreate(&done);";
constexpr char kPooled[] = "auto s = at::cuda::getStreamFromPool();";

TEST(Streams, FindsWorkThatNothingWaitsFor) {
  for (const std::string& body : {
           std::string(kSide) + "cudaEventRecord(done, s);",
           std::string(kPooled) + "{ c10::cuda::CUDAStreamGuard guard(s); y = at::relu(x); }",
           std::string(kPooled) + "s.synchronize(); twice<<<1, 32, 0, s.stream()>>>(P(x), P(y));",
       }) {
    const Function run = Body(body);
    EXPECT_FALSE(Joined(run)) << body;
    EXPECT_TRUE(run.launches.at(0).reaches_output) << body;
  }
}

TEST(Streams, PassesWorkThatIsWaitedFor) {
  for (const std::string& body : {
           std::string(kSide) + "cudaStreamSynchronize(s);",
           std::string(kSide) + "cudaEventRecord(done, s); "
                                "cudaStreamWaitEvent(at::cuda::getCurrentCUDAStream(), done);",
           std::string(kPooled) +
               "twice<<<1, 32, 0, s>>>(P(x), P(y)); at::cuda::CUDAEvent done; done.record(s);"
               "done.block(at::cuda::getCurrentCUDAStream());",
           std::string(kPooled) +
               "{ c10::cuda::CUDAStreamGuard guard(s); }"
               "twice<<<1, 32, 0, at::cuda::getCurrentCUDAStream()>>>(P(x), P(y));",
           std::string("cudaStream_t s; cudaStreamCreate(&s); twice<<<1, 32, 0, s>>>(P(x), P(y));"),
       }) {
    EXPECT_TRUE(Joined(Body(body))) << body;
  }
}

TEST(Streams, KnowsAStreamThatWasMadeOnLoading) {
  EXPECT_FALSE(Joined(Followed(R"(
    at::cuda::CUDAStream side = at::cuda::getStreamFromPool();
    Tensor run(Tensor x) { auto y = x.clone(); twice<<<1, 32, 0, side>>>(P(x), P(y)); return y; })")));
}

}  // namespace
}  // namespace scrutineer::native
