#include "dynamic/compilers/programs.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <sstream>

#include "dynamic/compilers/declined.h"

namespace scrutineer::compilers {
namespace {

constexpr int kNotFound = 127;

std::vector<char*> Pointers(const Arguments& arguments) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) {
    pointers.push_back(const_cast<char*>(argument.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

std::string FirstError(const std::string& output) {
  const size_t error = output.find("error");
  const size_t start = error == std::string::npos ? 0 : error;
  return output.substr(start, output.find('\n', start) - start);
}

}  // namespace

std::string Run(const Arguments& arguments) {
  const int file = memfd_create("output", MFD_CLOEXEC);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, file, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, file, STDERR_FILENO);
  pid_t child = 0;
  int status = 1;
  if (posix_spawnp(&child, arguments[0].c_str(), &actions, nullptr, Pointers(arguments).data(),
                   environ) == 0) {
    waitpid(child, &status, 0);
  }
  posix_spawn_file_actions_destroy(&actions);
  std::string output = ReadText("/proc/self/fd/" + std::to_string(file));
  close(file);
  if (status == 0) return output;
  const std::string program = std::filesystem::path(arguments[0]).filename();
  throw Declined("the fast path ended in " + program + " with: " + FirstError(output));
}

void Become(const Arguments& arguments) {
  execvp(arguments[0].c_str(), Pointers(arguments).data());
  std::perror(arguments[0].c_str());
  _exit(kNotFound);
}

std::filesystem::path IncludeFolder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "include";
}

std::string ReadText(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

void WriteText(const std::filesystem::path& path, const std::string& text) {
  if (!(std::ofstream(path, std::ios::binary) << text << std::flush)) {
    throw Declined("cannot write " + path.string());
  }
}

}  // namespace scrutineer::compilers
