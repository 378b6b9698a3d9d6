#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "dynamic/build/compilers/programs.h"

namespace scrutineer::compilers {

// A command that compiles one file, as PyTorch writes them.
struct Compilation {
  // The program and its flags, without the files below.
  Arguments command;
  std::filesystem::path source;
  std::filesystem::path object;
  // Empty if none is asked for.
  std::filesystem::path dependencies;

  // Nothing for any other kind of command, such as a link.
  static std::optional<Compilation> Of(const Arguments& arguments);
};

// Makes the object and returns true, returns false if there is nothing to gain, or throws.
using FastPath = std::function<bool(const Compilation&)>;

// Tries the fast path, and otherwise runs the stock command. It notes which in the build
// folder's journal, a line of tab-separated fields for each file:
//   fast FILE | stock FILE REASON | missing RECIPE | failed FILE ERROR
int Drive(const Arguments& stock_command, const FastPath& fast_path);

}  // namespace scrutineer::compilers
