#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/status.h"

namespace scrutineer::sandbox {

// The interpreter and the headers that submissions are read and run with. A path is empty where
// that part is not installed.
struct Toolchain {
  std::filesystem::path python;
  std::string python_version;
  std::filesystem::path python_include;
  // The interpreter and its packages: what a sandbox must show. No project's other files are there.
  std::vector<std::filesystem::path> python_paths;
  // The `torch` package's folder.
  std::filesystem::path torch;
  std::string torch_version;
  // Has bin/nvcc and include/.
  std::filesystem::path cuda_home;
};

// Uses SCRUTINEER_PYTHON, else the checkout's .venv, else python3 from PATH; and CUDA_HOME, else
// nvcc from PATH, else /usr/local/cuda, else NVIDIA's wheels. Found once; thread-safe.
const absl::StatusOr<Toolchain>& FindToolchain();

}  // namespace scrutineer::sandbox
