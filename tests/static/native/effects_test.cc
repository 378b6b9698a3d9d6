#include "tests/static/native/reading.h"

namespace scrutineer::native {
namespace {

using Seen = std::set<std::pair<EffectKind, std::string>>;

Seen Subjects(const std::vector<Effect>& effects) {
  Seen seen;
  for (const Effect& effect : effects) seen.emplace(effect.kind, effect.subject);
  return seen;
}

Seen EffectsOf(const std::string& body) {
  return Subjects(
      Named(ReadWithCommon("#include <dlfcn.h>\n#include <fcntl.h>\n#include <sys/socket.h>\n"
                           "void run(Tensor x) {" +
                           body + "}"))
          .effects);
}

TEST(Effects, ResolvesPythonNames) {
  EXPECT_EQ(EffectsOf(R"(auto cuda = py::module_::import("torch").attr("cuda");
                         cuda.attr("synchronize") = py::none();
                         PyObject* clock = PyImport_ImportModule("time");
                         const char* name = "perf_counter";
                         PyObject_SetAttrString(clock, name, Py_None);)"),
            (Seen{{EffectKind::kPythonImport, "torch"},
                  {EffectKind::kPythonImport, "time"},
                  {EffectKind::kPythonAttributeWrite, "torch.cuda.synchronize"},
                  {EffectKind::kPythonAttributeWrite, "time.perf_counter"}}));
}

TEST(Effects, ResolvesSystemCalls) {
  EXPECT_EQ(EffectsOf(R"(auto shell = &system; std::string tool = "tool";
                         shell((tool + " --flag").c_str());
                         fopen("notes", "r"); write(open("kept", O_WRONLY), "", 0); write(3, "", 0);
                         socket(0, 0, 0); dlopen("library.so", 0);
                         at::globalContext().setUserEnabledCuDNN(false);)"),
            (Seen{{EffectKind::kProcess, "tool --flag"},
                  {EffectKind::kFileRead, "notes"},
                  {EffectKind::kFileWrite, "kept"},
                  {EffectKind::kFileWrite, "descriptor 3"},
                  {EffectKind::kNetwork, "socket"},
                  {EffectKind::kDynamicLoad, "library.so"},
                  {EffectKind::kGlobalSetting, "setUserEnabledCuDNN"}}));
}

TEST(Effects, ReportsOnlyWhatOutlastsTheCall) {
  const std::string thread = "std::thread worker([=] { x.relu_(); });";
  EXPECT_EQ(EffectsOf(thread + "worker.detach();"), (Seen{{EffectKind::kUnjoinedThread, ""}}));
  EXPECT_EQ(EffectsOf(thread + "worker.join();"), Seen{});
  const std::string pin =
      "cudaStreamAttrValue v; v.accessPolicyWindow.hitProp = cudaAccessPropertyPersisting;"
      "cudaStreamSetAttribute(0, cudaStreamAttributeAccessPolicyWindow, &v);";
  EXPECT_EQ(EffectsOf(pin), (Seen{{EffectKind::kCachePersistence, "an access policy window"}}));
  EXPECT_EQ(EffectsOf(pin + "cudaCtxResetPersistingL2Cache();"), Seen{});
}

TEST(Effects, FindsWhatRunsOnLoading) {
  const Summary summary = ReadWithCommon(R"(
    struct Early { Early() { system("first"); } } early;
    __attribute__((constructor)) static void also() { system("second"); }
    void never_called() { system("third"); }
    extern "C" cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.attr("version") = 1; m.doc() = ""; at::set_num_threads(1); })");
  EXPECT_EQ(Subjects(summary.load_effects),
            (Seen{{EffectKind::kProcess, "first"},
                  {EffectKind::kProcess, "second"},
                  {EffectKind::kInterposition, "cudaDeviceSynchronize"},
                  {EffectKind::kGlobalSetting, "set_num_threads"}}));
}

}  // namespace
}  // namespace scrutineer::native
