#pragma once

#include <cuda.h>

#include <filesystem>

#include "support/status.h"

// cuda.h renames many of these to their current version, such as cuMemGetInfo_v2.
#define SCRUTINEER_DRIVER_FUNCTIONS(X) \
  X(cuCtxSetCurrent)                   \
  X(cuDeviceGet)                       \
  X(cuDeviceGetAttribute)              \
  X(cuDeviceGetName)                   \
  X(cuDeviceGetPCIBusId)               \
  X(cuDeviceGetUuid)                   \
  X(cuDevicePrimaryCtxRelease)         \
  X(cuDevicePrimaryCtxRetain)          \
  X(cuDriverGetVersion)                \
  X(cuGetErrorString)                  \
  X(cuInit)                            \
  X(cuLaunchKernel)                    \
  X(cuMemAddressFree)                  \
  X(cuMemAddressReserve)               \
  X(cuMemAllocHost)                    \
  X(cuMemCreate)                       \
  X(cuMemExportToShareableHandle)      \
  X(cuMemFreeHost)                     \
  X(cuMemGetAllocationGranularity)     \
  X(cuMemGetInfo)                      \
  X(cuMemMap)                          \
  X(cuMemRelease)                      \
  X(cuMemSetAccess)                    \
  X(cuMemUnmap)                        \
  X(cuMemcpy2DAsync)                   \
  X(cuMemcpyDtoDAsync)                 \
  X(cuMemsetD16Async)                  \
  X(cuMemsetD32Async)                  \
  X(cuModuleGetFunction)               \
  X(cuModuleLoadData)                  \
  X(cuModuleUnload)                    \
  X(cuStreamSynchronize)

namespace scrutineer::dynamic {

// libcuda, loaded at run time so that the program starts on a host without it.
struct CudaDriver {
  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define SCRUTINEER_DECLARE(name) decltype(&::name) name = nullptr;
  SCRUTINEER_DRIVER_FUNCTIONS(SCRUTINEER_DECLARE)
#undef SCRUTINEER_DECLARE

  std::filesystem::path folder;

  absl::Status Check(CUresult result, const char* call) const;
};

// Loaded and initialised once; thread-safe. NotFound only for a missing library, or no device.
const absl::StatusOr<CudaDriver>& LoadCudaDriver();

}  // namespace scrutineer::dynamic
