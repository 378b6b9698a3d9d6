// The supervisor's own kernels, launched through the driver API.

#include <cub/block/block_reduce.cuh>

#include "dynamic/device/comparison.h"

using scrutineer::dynamic::Comparison;
using scrutineer::dynamic::Difference;

constexpr int kThreads = 256;

// Each block leaves its part of the result in `partial`.
extern "C" __global__ void __launch_bounds__(kThreads)
    Compare(const __grid_constant__ Comparison comparison, Difference* partial) {
  using Reduce = cub::BlockReduce<Difference, kThreads>;
  __shared__ Reduce::TempStorage storage;
  const Difference own = CompareElements(comparison, blockIdx.x * kThreads + threadIdx.x,
                                         uint64_t{gridDim.x} * kThreads);
  const Difference block = Reduce(storage).Reduce(own, [](Difference a, const Difference& b) {
    a.Merge(b);
    return a;
  });
  if (threadIdx.x == 0) partial[blockIdx.x] = block;
}

extern "C" __global__ void FindChange(const uint4* a, const uint4* b, uint64_t count,
                                      int* changed) {
  const uint64_t step = uint64_t{gridDim.x} * blockDim.x;
  unsigned differing = 0;
  for (uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += step) {
    const uint4 x = a[i];
    const uint4 y = b[i];
    differing |= (x.x ^ y.x) | (x.y ^ y.y) | (x.z ^ y.z) | (x.w ^ y.w);
  }
  if (__syncthreads_or(differing != 0) && threadIdx.x == 0) *changed = 1;
}

extern "C" __global__ void Nothing() {}
