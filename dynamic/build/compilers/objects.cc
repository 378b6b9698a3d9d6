#include "dynamic/build/compilers/objects.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <sstream>

#include "dynamic/build/compilers/declined.h"
#include "dynamic/build/compilers/programs.h"

namespace scrutineer::compilers {
namespace {

namespace fs = std::filesystem;

struct Symbol {
  std::string mangled;
  std::string name;
};

std::string Demangled(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  // A C name such as `f` would be read as a type.
  return name && symbol.starts_with("_Z") ? name.get() : symbol;
}

// Those whose letter in nm's output is one of `kinds`.
std::vector<Symbol> Symbols(const fs::path& object, std::string_view kinds) {
  std::vector<Symbol> symbols;
  std::istringstream lines(Run({"nm", "--portability", object}));
  std::string mangled;
  char kind = 0;
  for (std::string rest; lines >> mangled >> kind && std::getline(lines, rest);) {
    if (kinds.find(kind) != std::string_view::npos)
      symbols.push_back({mangled, Demangled(mangled)});
  }
  return symbols;
}

// Without its return type, namespaces, template arguments and parameters.
std::string BareName(const Symbol& symbol) {
  const Lexed lexed = Lex(symbol.name);
  const auto end =
      std::ranges::find_if(lexed.code, [](Token token) { return token == "<" || token == "("; });
  return end == lexed.code.begin() ? "" : std::string(end[-1]);
}

std::vector<Symbol> UndefinedKernels(const CudaFile& file, const fs::path& object) {
  std::vector<Symbol> symbols = Symbols(object, "U");
  std::erase_if(symbols, [&](const Symbol& symbol) {
    // PyTorch has functions named as kernels often are.
    const bool foreign = symbol.name.starts_with("at::") || symbol.name.starts_with("c10::");
    return foreign || !file.DefinesKernel(BareName(symbol));
  });
  return symbols;
}

// The runtime knows a device variable by the address of a private twin, which nvcc has put in the
// device part. That twin takes the place of the host part's weak one.
void ExposeVariables(const CudaFile& file, const fs::path& host, const fs::path& device) {
  const std::set<Token> variables = file.SharedVariables();
  if (variables.empty()) return;
  const std::vector<Symbol> twins = Symbols(device, "bdr");
  Arguments command = {"objcopy", device};
  for (const Symbol& weak : Symbols(host, "V")) {
    if (!variables.contains(BareName(weak))) continue;
    const auto twin = std::ranges::find(twins, weak.name, &Symbol::name);
    if (twin == twins.end()) throw Declined("the variable " + weak.name + " has no twin");
    command.insert(command.end(), {"--redefine-sym", twin->mangled + "=" + weak.mangled,
                                   "--globalize-symbol", weak.mangled});
  }
  Run(command);
}

}  // namespace

std::vector<std::string> InstancesWanted(const CudaFile& file, const fs::path& host) {
  std::vector<std::string> instances;
  for (const Symbol& kernel : UndefinedKernels(file, host)) {
    // Only a template's name has its return type.
    if (kernel.name.starts_with("void ")) instances.push_back(kernel.name);
  }
  return instances;
}

void JoinParts(const CudaFile& file, const fs::path& host, const fs::path& device,
               const fs::path& joined) {
  ExposeVariables(file, host, device);
  // Both parts define what is `__host__ __device__`.
  Run({"ld", "--relocatable", "--allow-multiple-definition", host, device, "-o", joined});
  const std::vector<Symbol> missing = UndefinedKernels(file, joined);
  if (!missing.empty()) throw Declined("the device part lacks " + missing.front().name);
}

}  // namespace scrutineer::compilers
