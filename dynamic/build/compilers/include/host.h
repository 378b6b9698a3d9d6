// What nvcc gives to host code, for the host's compiler.
#include <channel_descriptor.h>
#include <cuda_runtime_api.h>
#include <driver_functions.h>
#include <math.h>
#include <stdlib.h>
#include <vector_functions.h>

#include <type_traits>
#include <utility>

// The runtime shows its overloads for kernels and device variables only to nvcc. All else that it
// includes is above, or is for the device and marked here as included.
#define __COMMON_FUNCTIONS_H__
#define __DEVICE_FUNCTIONS_H__
#define __DEVICE_LAUNCH_PARAMETERS_H__
#define __CUDACC__
#include <cuda_runtime.h>
#undef __CUDACC__

extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes = 0,
                                                CUstream_st* stream = nullptr);

// PyTorch defines this only for nvcc. Older releases keep it elsewhere, and get the stock build.
#if __has_include(<torch/headeronly/core/TensorAccessor.h>)
namespace torch::headeronly {
template <typename T>
struct RestrictPtrTraits {
  typedef T* __restrict__ PtrType;
};
}  // namespace torch::headeronly
namespace at {
using torch::headeronly::RestrictPtrTraits;
}
#endif

#undef __launch_bounds__
#undef __maxnreg__
#undef __cluster_dims__
#undef __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __cluster_dims__(...)
#define __grid_constant__

namespace cooperative_groups {}
namespace cub {}
namespace nvcuda::wmma {}

#define SCRUTINEER_MIN_MAX(A, B)                         \
  static inline std::common_type_t<A, B> min(A a, B b) { \
    const std::common_type_t<A, B> x = a, y = b;         \
    return x < y || y != y ? x : y;                      \
  }                                                      \
  static inline std::common_type_t<A, B> max(A a, B b) { \
    const std::common_type_t<A, B> x = a, y = b;         \
    return x > y || y != y ? x : y;                      \
  }
#define SCRUTINEER_MIXED_MIN_MAX(A, B) \
  SCRUTINEER_MIN_MAX(A, A)             \
  SCRUTINEER_MIN_MAX(A, B) SCRUTINEER_MIN_MAX(B, A) SCRUTINEER_MIN_MAX(B, B)
SCRUTINEER_MIXED_MIN_MAX(int, unsigned)
SCRUTINEER_MIXED_MIN_MAX(long, unsigned long)
SCRUTINEER_MIXED_MIN_MAX(long long, unsigned long long)
SCRUTINEER_MIXED_MIN_MAX(float, double)
#undef SCRUTINEER_MIXED_MIN_MAX
#undef SCRUTINEER_MIN_MAX
