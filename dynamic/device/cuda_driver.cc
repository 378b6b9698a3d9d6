#include "dynamic/device/cuda_driver.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstring>

#define SCRUTINEER_QUOTE(name) #name

namespace scrutineer::dynamic {
namespace {

absl::StatusOr<CudaDriver> Load() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const std::string error = dlerror();
    if (error.starts_with("libcuda.so.1: ") && error.ends_with(std::strerror(ENOENT))) {
      return absl::NotFoundError("there is no NVIDIA driver (libcuda.so.1)");
    }
    return absl::FailedPreconditionError("the NVIDIA driver cannot be loaded: " + error);
  }
  CudaDriver driver;
  const char* missing = nullptr;
  const auto find = [&]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    if (function == nullptr) missing = name;
  };
#define SCRUTINEER_FIND(name) find(driver.name, SCRUTINEER_QUOTE(name));
  SCRUTINEER_DRIVER_FUNCTIONS(SCRUTINEER_FIND)
  const CUresult started = driver.cuInit != nullptr ? driver.cuInit(0) : CUDA_SUCCESS;
  if (started == CUDA_ERROR_NO_DEVICE) return absl::NotFoundError("the NVIDIA driver finds none");
  RETURN_IF_ERROR(driver.Check(started, "cuInit"));
  if (missing != nullptr) {
    return absl::FailedPreconditionError(
        fmt::format("the NVIDIA driver is too old: it lacks {}", missing));
  }
  Dl_info loaded{};
  dladdr(reinterpret_cast<void*>(driver.cuInit), &loaded);
  driver.folder = std::filesystem::path(loaded.dli_fname).parent_path();
  return driver;
}

}  // namespace

absl::Status CudaDriver::Check(CUresult result, const char* call) const {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  const char* text = nullptr;
  if (cuGetErrorString != nullptr) cuGetErrorString(result, &text);
  const auto code = result == CUDA_ERROR_OUT_OF_MEMORY ? absl::StatusCode::kResourceExhausted
                                                       : absl::StatusCode::kInternal;
  return {code,
          fmt::format("{}: {} ({})", call, text != nullptr ? text : "CUDA error", int{result})};
}

const absl::StatusOr<CudaDriver>& LoadCudaDriver() {
  static const auto* const driver = new absl::StatusOr<CudaDriver>(Load());
  return *driver;
}

}  // namespace scrutineer::dynamic
