// Stands in for nvcc in PyTorch's builds, and gives it only the device code. See cuda_file.h.
// Its arguments are nvcc's path, and then nvcc's.

#include <algorithm>
#include <array>
#include <future>
#include <iomanip>
#include <sstream>

#include "dynamic/build/compilers/declined.h"
#include "dynamic/build/compilers/driver.h"
#include "dynamic/build/compilers/light_headers.h"
#include "dynamic/build/compilers/objects.h"

namespace scrutineer::compilers {
namespace {

namespace fs = std::filesystem;

// The starts of flags that bring in other code, or change what an object is.
constexpr auto kDeclinedFlags = std::to_array<Token>(
    {"-I", "--include-path", "-include", "--pre-include", "-ccbin", "--compiler-bindir", "-rdc",
     "--relocatable-device-code", "-dc", "--device-c", "-dlto", "-G", "--device-debug", "-x", "--x",
     "-optf", "--options-file"});

void CheckCompilation(const Compilation& compilation, const Lexed& source) {
  for (const std::string& flag : compilation.command) {
    if (StartsWithAny(flag, kDeclinedFlags)) throw Declined("it is compiled with " + flag);
  }
  for (const Tokens directive : source.directives) {
    const std::string header = IncludedHeader(directive);
    if (!header.empty() && fs::exists(compilation.source.parent_path() / header)) {
      throw Declined("it includes " + header);
    }
  }
}

Arguments With(Arguments command, const Arguments& more) {
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

std::string TextOf(const CudaFile::Part& part, const fs::path& original) {
  std::ostringstream text;
  for (const std::string& name : part.preludes)
    text << "#include " << IncludeFolder() / name << '\n';
  text << "#line 1 " << original << '\n' << part.text;
  return text.str();
}

// Takes nvcc's own macros out of a command, where they would make a precompiled header unfit.
std::string ExtractMacros(Arguments& command) {
  const auto is_nvccs = [](const std::string& flag) {
    return flag.starts_with("-D__CUDA") || flag.starts_with("-D__NVCC");
  };
  std::string definitions;
  for (const std::string& flag : command) {
    if (!is_nvccs(flag)) continue;
    const size_t equals = flag.find('=');
    const std::string value = equals == std::string::npos ? "1" : flag.substr(equals + 1);
    definitions += "#define " + flag.substr(2, equals - 2) + " " + value + "\n";
  }
  std::erase_if(command, is_nvccs);
  return definitions;
}

// nvcc says itself which flags it gives to the host's compiler.
Arguments HostCommand(const Arguments& nvcc, const fs::path& source, const fs::path& object) {
  const std::string plan = Run(With(nvcc, {"--dryrun", "-x", "c++", "-c", source, "-o", object}));
  std::istringstream line(plan.substr(plan.rfind("#$ ") + 3));
  Arguments command;
  for (std::string word; line >> std::quoted(word);) {
    if (command.empty() || command.back() != "-D") command.emplace_back();
    command.back() += word;
  }
  if (command.empty() || command.back() != object) throw Declined("nvcc's plan is unfamiliar");
  return command;
}

// From CUDA 13, nvcc keeps a template kernel's host function to its file unless told otherwise.
bool HidesTemplateKernels(const Arguments& host_command) {
  constexpr Token kVersion = "-D__CUDACC_VER_MAJOR__=";
  return std::ranges::any_of(host_command, [&](const std::string& flag) {
    return flag.starts_with(kVersion) && std::stoi(flag.substr(kVersion.size())) >= 13;
  });
}

bool CompileInParts(const Compilation& compilation) {
  const std::string text = ReadText(compilation.source);
  const Lexed source = Lex(text);
  if (!StartsWithTorch(source)) return false;
  CheckCompilation(compilation, source);
  // `load_inline` puts all CUDA sources in this one file.
  const CudaFile file(text, compilation.source.filename() == "cuda.cu");
  const auto named = [&](const char* suffix) { return compilation.object.string() + suffix; };

  const CudaFile::Part host_part = file.HostPart();

  Arguments host = HostCommand(compilation.command, named(".host.cpp"), named(".host.o"));
  Arguments device =
      With(compilation.command, {"-c", named(".device.cu"), "-o", named(".device.o")});
  if (HidesTemplateKernels(host)) device.emplace_back("-static-global-template-stub=false");
  WriteText(named(".host.cpp"), ExtractMacros(host) + TextOf(host_part, compilation.source));
  if (const auto header = LightHeaderFor(Lex(host_part.text)))
    host = WithLightHeader(host, *header);

  std::shared_future<std::string> host_compiled = std::async(std::launch::async, Run, host);
  std::vector<std::string> instances;
  if (file.has_template_kernels()) {
    host_compiled.get();
    instances = InstancesWanted(file, named(".host.o"));
  }
  WriteText(named(".device.cu"), TextOf(file.DevicePart(instances), compilation.source));
  Run(device);
  host_compiled.get();
  JoinParts(file, named(".host.o"), named(".device.o"), compilation.object);
  for (const char* suffix : {".host.o", ".device.o"}) fs::remove(named(suffix));
  // It has no headers of its own, and ninja knows of the source already.
  if (!compilation.dependencies.empty()) WriteText(compilation.dependencies, named(":\n"));
  return true;
}

}  // namespace
}  // namespace scrutineer::compilers

int main(int argc, char** argv) {
  using namespace scrutineer::compilers;
  return argc > 1 ? Drive({argv + 1, argv + argc}, CompileInParts) : 2;
}
