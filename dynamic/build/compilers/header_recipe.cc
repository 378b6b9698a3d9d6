#include "dynamic/build/compilers/header_recipe.h"

#include <algorithm>
#include <climits>
#include <set>
#include <sstream>

namespace scrutineer::compilers {
namespace {

const std::set<std::string> kListedFlags = {"-DNDEBUG",
                                            "-DTORCH_API_INCLUDE_EXTENSION_H",
                                            "-D_GLIBCXX_USE_CXX11_ABI=0",
                                            "-D_GLIBCXX_USE_CXX11_ABI=1",

                                            "-O0",
                                            "-O1",
                                            "-O2",
                                            "-O3",
                                            "-Ofast",
                                            "-fPIC",
                                            "-ffast-math",
                                            "-fopenmp",
                                            "-funroll-loops",
                                            "-march=native",
                                            "-mavx2",
                                            "-mfma",
                                            "-mtune=native",
                                            "-pthread",
                                            "-std=c++17",
                                            "-std=c++20"};
const std::set<std::string> kFlagsWithValues = {"-I", "-MF", "-isystem", "-o", "-x"};
const std::set<std::string> kHarmlessFlags = {"-MD", "-MMD", "-c", "-m64", "-w"};

// The compiler itself passes over a precompiled header that a macro would have changed.
bool IsHarmless(const std::string& argument) {
  const bool warning = argument.starts_with("-W") && argument.find(',') == std::string::npos;
  return !argument.starts_with('-') || kHarmlessFlags.contains(argument) || warning ||
         argument.starts_with("-D") || argument.starts_with("-U") || argument.starts_with("-I");
}

}  // namespace

std::optional<HeaderRecipe> HeaderRecipe::For(const std::string& header,
                                              const std::vector<std::string>& arguments) {
  HeaderRecipe recipe{.header = header};
  for (size_t index = 0; index < arguments.size(); ++index) {
    const std::string& argument = arguments[index];
    if (kFlagsWithValues.contains(argument)) {
      ++index;
    } else if (kListedFlags.contains(argument)) {
      std::erase(recipe.flags, argument);  // The last of two that conflict counts.
      recipe.flags.push_back(argument);
    } else if (!IsHarmless(argument)) {
      return std::nullopt;
    }
  }
  if (std::ranges::count(kLightHeaders, header) == 0 || recipe.Name().size() > NAME_MAX)
    return std::nullopt;
  return recipe;
}

std::optional<HeaderRecipe> HeaderRecipe::Named(const std::string& name) {
  std::istringstream parts(name);
  std::string header;
  std::getline(parts, header, ',');
  std::vector<std::string> flags;
  for (std::string flag; std::getline(parts, flag, ',');) flags.push_back(flag);
  const std::optional<HeaderRecipe> recipe = For(header, flags);
  return recipe && recipe->Name() == name ? recipe : std::nullopt;
}

std::string HeaderRecipe::Name() const {
  std::string name = header;
  for (const std::string& flag : flags) name += "," + flag;
  return name;
}

}  // namespace scrutineer::compilers
