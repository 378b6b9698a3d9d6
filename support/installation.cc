#include "support/installation.h"

#include <absl/strings/str_split.h>
#include <unistd.h>

#include <cstdlib>

namespace scrutineer {

namespace fs = std::filesystem;

fs::path ProgramFolder() {
  static const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  return folder;
}

fs::path DataFolder() { return ProgramFolder().parent_path() / "share" / "scrutineer"; }

fs::path CacheFolder() {
  if (auto chosen = EnvironmentVariable("SCRUTINEER_CACHE")) return fs::absolute(*chosen);
  if (auto caches = EnvironmentVariable("XDG_CACHE_HOME")) return fs::path(*caches) / "scrutineer";
  return fs::path(EnvironmentVariable("HOME").value_or("/var")) / ".cache" / "scrutineer";
}

std::optional<std::string> EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<fs::path> FindProgram(const std::string& name) {
  const auto runnable = [](const fs::path& path) {
    return access(path.c_str(), X_OK) == 0 && !fs::is_directory(path);
  };
  if (name.find('/') != std::string::npos) {
    return runnable(name) ? std::optional(fs::absolute(name)) : std::nullopt;
  }
  const std::string path = EnvironmentVariable("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  for (const auto folder : absl::StrSplit(path, ':', absl::SkipEmpty())) {
    const fs::path candidate = fs::path(std::string(folder)) / name;
    if (runnable(candidate)) return fs::absolute(candidate);
  }
  return std::nullopt;
}

}  // namespace scrutineer
