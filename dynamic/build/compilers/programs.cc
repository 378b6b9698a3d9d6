#include "dynamic/build/compilers/programs.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <sstream>

#include "dynamic/build/compilers/declined.h"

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

}  // namespace

std::string Ending::FirstError() const {
  const size_t error = std::min(output.find("error"), output.find("fatal"));
  const size_t start = error == std::string::npos ? 0 : error;
  return output.substr(start, output.find('\n', start) - start);
}

Ending Attempt(const Arguments& arguments) {
  const int file = memfd_create("output", MFD_CLOEXEC);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, file, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, file, STDERR_FILENO);
  pid_t child = 0;
  Ending ending{.status = W_EXITCODE(kNotFound, 0)};
  const int error = posix_spawnp(&child, arguments[0].c_str(), &actions, nullptr,
                                 Pointers(arguments).data(), environ);
  if (error == 0) waitpid(child, &ending.status, 0);
  posix_spawn_file_actions_destroy(&actions);
  ending.output = error == 0 ? ReadText("/proc/self/fd/" + std::to_string(file))
                             : arguments[0] + ": " + std::strerror(error) + "\n";
  close(file);
  return ending;
}

std::string Run(const Arguments& arguments) {
  Ending ending = Attempt(arguments);
  if (ending.status == 0) return std::move(ending.output);
  const std::string program = std::filesystem::path(arguments[0]).filename();
  throw Declined("the fast path ended in " + program + " with: " + ending.FirstError());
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
