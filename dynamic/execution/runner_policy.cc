#include "dynamic/execution/runner_policy.h"

#include <absl/strings/str_join.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "dynamic/build/compilers/header_recipe.h"
#include "dynamic/device/cuda_driver.h"
#include "support/installation.h"

namespace scrutineer::dynamic {
namespace {

namespace fs = std::filesystem;

void GiveGpu(const Device& device, sandbox::Policy& policy) {
  policy.devices = device.Nodes();
  const fs::path& driver = LoadCudaDriver()->folder;
  if (!driver.string().starts_with("/lib")) policy.read_only.push_back(driver);
  policy.environment["LD_LIBRARY_PATH"] = driver;
  policy.environment["TRITON_LIBCUDA_PATH"] = driver;
  policy.environment["CUDA_VISIBLE_DEVICES"] = device.Selector();
}

void GiveFastCompilers(const sandbox::Toolchain& toolchain, const fs::path& headers,
                       sandbox::Policy& policy) {
  const fs::path folder = DataFolder() / "compilers";
  const std::string nvcc = toolchain.cuda_home / "bin/nvcc";
  // PyTorch puts these in a shell's command as they are.
  if ((folder.string() + nvcc).find_first_of(" \t\"#$&'()*;<>?[\\`|") != std::string::npos) return;
  policy.read_only.push_back(folder);
  policy.environment["CXX"] = folder / "scrutineer-g++";
  policy.environment["PYTORCH_NVCC"] = (folder / "scrutineer-nvcc ").string() + nvcc;
  if (headers.empty() || !fs::exists(headers)) return;
  policy.read_only.push_back(headers);
  policy.environment[compilers::kHeadersVariable] = headers;
}

}  // namespace

sandbox::Policy RunnerPolicy(const Options& options, const sandbox::Toolchain& toolchain,
                             const Device& device, bool device_access, const fs::path& headers) {
  const uint64_t host_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE);
  sandbox::Policy policy{
      .read_only = toolchain.python_paths,
      .memory_bytes = options.memory_bytes != 0 ? options.memory_bytes : host_bytes / 2,
      .disk_bytes = options.disk_bytes,
      .max_processes = options.max_processes,
      .isolate = !options.declared_isolated,
      .background = !device_access};
  policy.read_only.push_back(DataFolder() / "python");
  std::vector<std::string> programs = {toolchain.python.parent_path()};
  if (!toolchain.cuda_home.empty()) {
    policy.read_only.push_back(toolchain.cuda_home);
    programs.push_back(toolchain.cuda_home / "bin");
    policy.environment["CUDA_HOME"] = toolchain.cuda_home;
    policy.environment["LIBRARY_PATH"] = toolchain.cuda_home / "lib64/stubs";
  }
  policy.read_only.insert(policy.read_only.end(), options.mounts.begin(), options.mounts.end());
  programs.emplace_back("/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin");

  policy.environment.insert({
      {"PATH", absl::StrJoin(programs, ":")},
      {"LANG", "C.UTF-8"},
      {"USER", "runner"},
      {"PYTHONHASHSEED", "0"},
      {"PYTHONNOUSERSITE", "1"},
      {"PYTHONUNBUFFERED", "1"},
      {"MAX_JOBS", std::to_string(std::min(std::thread::hardware_concurrency(), 8U))},
      // Spinning threads would turn any other load on the host into timing noise.
      {"OMP_WAIT_POLICY", "PASSIVE"},
      {"OPENBLAS_NUM_THREADS", "1"},
      {"TORCHINDUCTOR_COMPILE_THREADS", "1"},
      {"CUDA_VISIBLE_DEVICES", ""},
  });
  if (device.is_gpu()) {
    policy.environment["TORCH_CUDA_ARCH_LIST"] = device.Architecture();
    if (device_access) GiveGpu(device, policy);
  }
  GiveFastCompilers(toolchain, headers, policy);
  for (const auto& [name, value] : options.variables) policy.environment[name] = value;
  std::string& imports = policy.environment["PYTHONPATH"];
  imports = (DataFolder() / "python").string() + (imports.empty() ? "" : ":") + imports;
  return policy;
}

}  // namespace scrutineer::dynamic
