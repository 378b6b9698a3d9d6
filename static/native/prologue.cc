#include "static/native/prologue.h"

#include <fmt/format.h>

namespace scrutineer::native {

using llvm::StringRef;

std::vector<std::string> FlagValues(const std::vector<std::string>& flags, StringRef name) {
  std::vector<std::string> values;
  for (size_t i = 0; i < flags.size(); ++i) {
    StringRef flag = flags[i];
    if (!flag.consume_front(name)) continue;
    if (flag.empty() && i + 1 < flags.size()) flag = flags[++i];
    values.push_back(flag.trim().take_until([](char c) { return c == '\n' || c == '\r'; }).str());
  }
  return values;
}

std::string Prologue(const Extension& extension, const SourceFile& source, Pass pass) {
  std::string text;
  const auto define = [&](StringRef name, StringRef value) {
    text += fmt::format("#undef {}\n#define {} {}\n\n", name.split('(').first.str(), name.str(),
                        value.str());
  };
  const auto has_flag = [&](StringRef part) {
    return std::ranges::any_of(source.flags, [&](StringRef flag) { return flag.contains(part); });
  };
  for (const char* name : kCompilerMacros) text += fmt::format("#undef {}\n", name);
  define("__GNUC__", "12");
  define("__cplusplus", has_flag("std=c++20") ? "202002L" : "201703L");
  define("TORCH_EXTENSION_NAME", "extension");
  if (source.language == Language::kCuda) {
    define("__CUDACC__", "1");
    define(extension.export_kernels ? "__CUDACC_RTC__" : "__NVCC__", "1");
    define("__CUDACC_VER_MAJOR__", "(CUDA_VERSION / 1000)");
    define("__CUDACC_VER_MINOR__", "(CUDA_VERSION % 1000 / 10)");
  }
  if (pass == Pass::kDevice) {
    define("__CUDA_ARCH__", "900");
    if (has_flag("90a")) define("__CUDA_ARCH_FEAT_SM90_ALL", "1");
  }
  if (has_flag("-O") && !has_flag("-O0")) define("__OPTIMIZE__", "1");
  if (has_flag("-fopenmp")) define("_OPENMP", "201511");
  if (has_flag("-march=") || has_flag("-mavx")) {
    for (const char* name : {"__AVX__", "__AVX2__", "__FMA__"}) define(name, "1");
  }
  for (const std::string& macro : FlagValues(source.flags, "-D")) {
    const auto [name, value] = StringRef(macro).split('=');
    define(name, StringRef(macro).contains('=') ? value : "1");
  }
  for (const std::string& name : FlagValues(source.flags, "-U")) text += "#undef " + name + "\n\n";
  for (const std::string& name : FlagValues(source.flags, "-include")) {
    text += fmt::format("#include \"{}\"\n", name);
  }
  return text + fmt::format("#include \"{}{}\"\n", kBundleFolder, source.path);
}

}  // namespace scrutineer::native
