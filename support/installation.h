#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace scrutineer {

// The folder with the running program and its helpers.
std::filesystem::path ProgramFolder();

// share/scrutineer of the build folder, installation or bundle that this program is in.
std::filesystem::path DataFolder();

// SCRUTINEER_CACHE, else the user's cache folder. All that is in it can be made again.
std::filesystem::path CacheFolder();

// Nothing for a variable that is unset or empty.
std::optional<std::string> EnvironmentVariable(const char* name);

// Searches PATH, unless the name has a slash. Links are left as they are.
std::optional<std::filesystem::path> FindProgram(const std::string& name);

}  // namespace scrutineer
