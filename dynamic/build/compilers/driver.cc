#include "dynamic/build/compilers/driver.h"

#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "dynamic/build/compilers/light_headers.h"

namespace scrutineer::compilers {
namespace {

constexpr size_t kMaxReasonBytes = 300;

void Note(const std::string& line) {
  if (const char* folder = std::getenv("TORCH_EXTENSIONS_DIR")) {
    std::filesystem::create_directories(folder);
    std::ofstream(std::filesystem::path(folder) / "journal", std::ios::app) << line + "\n";
  }
}

// A submission may catch the failure, so its cause is noted for the supervisor.
int CompileAsStock(const Arguments& command, const std::string& file) {
  const Ending ending = Attempt(command);
  std::cerr << ending.output;
  if (ending.status == 0) return 0;
  Note("failed\t" + file + "\t" + ending.FirstError().substr(0, kMaxReasonBytes));
  if (WIFEXITED(ending.status)) return WEXITSTATUS(ending.status);
  const int signal = WTERMSIG(ending.status);
  if (signal == SIGKILL || signal == SIGTERM) std::cerr << "the compiler was terminated\n";
  return 128 + signal;
}

}  // namespace

std::optional<Compilation> Compilation::Of(const Arguments& arguments) {
  Compilation found;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const std::string& argument = arguments[index];
    const bool has_value = index + 1 < arguments.size() && !arguments[index + 1].starts_with('-');
    if (argument == "-c" && has_value) {
      found.source = arguments[++index];
    } else if (argument == "-o" && has_value) {
      found.object = arguments[++index];
    } else if ((argument == "-MF" || argument == "--dependency-output") && has_value) {
      found.dependencies = arguments[++index];
    } else if (argument != "-MD" && argument != "-MMD" &&
               argument != "--generate-dependencies-with-compile") {
      found.command.push_back(argument);
    }
  }
  return found.source.empty() || found.object.empty() ? std::nullopt : std::optional(found);
}

int Drive(const Arguments& stock_command, const FastPath& fast_path) {
  if (const std::optional<Compilation> compilation = Compilation::Of(stock_command)) {
    const std::string file = compilation->source.filename();
    try {
      if (fast_path(*compilation)) {
        Note("fast\t" + file);
        return 0;
      }
    } catch (const MissingHeader& missing) {
      Note("missing\t" + missing.recipe_name);
      return 1;
    } catch (const std::exception& error) {
      Note("stock\t" + file + "\t" + std::string(error.what()).substr(0, kMaxReasonBytes));
    }
    return CompileAsStock(stock_command, file);
  }
  Become(stock_command);
}

}  // namespace scrutineer::compilers
