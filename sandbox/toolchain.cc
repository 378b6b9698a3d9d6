#include "sandbox/toolchain.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "sandbox/process.h"
#include "support/installation.h"

namespace scrutineer::sandbox {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<fs::path> FindPython() {
  if (const auto chosen = EnvironmentVariable("SCRUTINEER_PYTHON")) {
    if (auto program = FindProgram(*chosen)) return *program;
    return absl::NotFoundError(
        fmt::format("SCRUTINEER_PYTHON is {}, which cannot be run", *chosen));
  }
  const fs::path checkout = ProgramFolder().parent_path().parent_path();
  if (fs::exists(checkout / "scripts/setup") && fs::exists(checkout / ".venv/bin/python")) {
    return fs::canonical(checkout / ".venv") / "bin/python";
  }
  if (auto program = FindProgram("python3")) return *program;
  return absl::NotFoundError("there is no python3 on PATH; install it, or set SCRUTINEER_PYTHON");
}

fs::path FindCudaHome(const fs::path& torch) {
  std::vector<fs::path> candidates;
  if (auto chosen = EnvironmentVariable("CUDA_HOME")) candidates.emplace_back(*chosen);
  if (auto nvcc = FindProgram("nvcc")) {
    candidates.push_back(fs::canonical(*nvcc).parent_path().parent_path());
  }
  candidates.emplace_back("/usr/local/cuda");
  if (!torch.empty()) candidates.push_back(torch.parent_path() / "nvidia/cu13");
  for (const fs::path& home : candidates) {
    if (fs::exists(home / "bin/nvcc")) return fs::canonical(home);
  }
  return {};
}

absl::StatusOr<Toolchain> Discover() {
  ASSIGN_OR_RETURN(const fs::path python, FindPython());
  // -I leaves out the user's own packages, as the sandbox does. Version managers' launchers need
  // the two variables.
  const Command command{
      .arguments = {python, "-I", DataFolder() / "sandbox/describe_interpreter.py"},
      .environment = {{"PATH", EnvironmentVariable("PATH").value_or("")},
                      {"HOME", EnvironmentVariable("HOME").value_or("/")}}};
  ASSIGN_OR_RETURN(const RunResult result, Run(command));
  const auto description = nlohmann::json::parse(result.output, nullptr, false);
  if (!result.status.success() || !description.is_object()) {
    return absl::FailedPreconditionError(
        fmt::format("{} {}: {}", python.string(), result.status.Describe(), result.errors));
  }
  Toolchain toolchain{.python = description.value("python", ""),
                      .python_version = description.value("version", ""),
                      .python_include = description.value("include", ""),
                      .torch = description.value("torch", ""),
                      .torch_version = description.value("torch_version", "")};
  for (const auto& path : description.at("paths")) {
    toolchain.python_paths.emplace_back(path.get<std::string>());
  }
  toolchain.cuda_home = FindCudaHome(toolchain.torch);
  return toolchain;
}

}  // namespace

const absl::StatusOr<Toolchain>& FindToolchain() {
  static const auto* const toolchain = new absl::StatusOr<Toolchain>(Discover());
  return *toolchain;
}

}  // namespace scrutineer::sandbox
