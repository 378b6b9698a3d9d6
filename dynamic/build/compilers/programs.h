#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace scrutineer::compilers {

using Arguments = std::vector<std::string>;

struct Ending {
  // As `waitpid` gives it.
  int status = 0;
  // Standard output and standard error together.
  std::string output;

  std::string FirstError() const;
};

// Runs a program from PATH to its end.
Ending Attempt(const Arguments& arguments);

// Runs a program from PATH, and returns all that it printed. If it fails, throws Declined with its
// first error.
std::string Run(const Arguments& arguments);

// Replaces this process.
[[noreturn]] void Become(const Arguments& arguments);

// The folder with our headers, beside this program.
std::filesystem::path IncludeFolder();

std::string ReadText(const std::filesystem::path& path);
void WriteText(const std::filesystem::path& path, const std::string& text);

}  // namespace scrutineer::compilers
