#include "tests/static/native/reading.h"

namespace scrutineer::native {
namespace {

TEST(Bindings, FindsEveryKind) {
  const Summary summary = ReadWithCommon(R"(
    Tensor pick(Tensor a, Tensor b) { return b + 1; }
    struct Op : torch::autograd::Function<Op> {
      static Tensor forward(torch::autograd::AutogradContext*, Tensor a, Tensor b) { return pick(a, b); }
      static torch::autograd::variable_list backward(torch::autograd::AutogradContext*, torch::autograd::variable_list);
    };
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
      m.def("named", &pick, "help", py::arg("left"), py::arg("right") = 1)
          .def("lambda", [](Tensor a, Tensor b) { return Op::apply(a, b); });
    }
    TORCH_LIBRARY(ops, m) { m.def("pick(Tensor a, Tensor b) -> Tensor"); }
    TORCH_LIBRARY_IMPL(ops, CUDA, m) { m.impl("pick", TORCH_FN(pick)); }
    extern "C" void raw(uintptr_t in, float* out) { twice<<<1, 32>>>((const float*)in, out); })");
  EXPECT_EQ(Sources(Named(summary, "named")), Words{"right"});
  EXPECT_EQ(Sources(Named(summary, "lambda")), Words{"b"});
  EXPECT_EQ(Sources(Named(summary, "ops::pick")), Words{"b"});
  const Function raw = Named(summary, "raw");
  ASSERT_EQ(raw.writes.size(), 1);
  EXPECT_EQ(raw.writes[0].argument, 1);
  EXPECT_EQ(Sources(raw, raw.writes[0].value), Words{"in"});
}

TEST(Bindings, LinksUnitsAndHonoursFlags) {
  const Function run = Named(Read(
      {.files =
           {{.path = "main.cpp",
             .text = "#include \"api.h\"\n#ifndef __CUDACC__\n"
                     "at::Tensor run(at::Tensor x, at::Tensor w) { return work(x, w); }\n#endif",
             .language = Language::kCpp,
             .flags = {"-Iinclude"}},
            {.path = "include/api.h", .text = "at::Tensor work(const at::Tensor&, at::Tensor);"},
            {.path = "work.cu",
             .text =
                 "torch::Tensor work(const torch::Tensor& a, torch::Tensor b) { return CHOSEN; }",
             .language = Language::kCuda,
             .flags = {"-D", "CHOSEN=b"}}},
       .functions = {"run"}}));
  EXPECT_EQ(Sources(run), Words{"w"});
}

TEST(Bindings, ExportsKernelsThatPythonLaunches) {
  Extension extension = Inline(kCommon);
  extension.export_kernels = true;
  const Function twice = Named(Read(extension), "twice");
  ASSERT_EQ(twice.writes.size(), 1);
  EXPECT_EQ(Producers(twice.writes[0].value), Words{"kernel twice"});
}

}  // namespace
}  // namespace scrutineer::native
