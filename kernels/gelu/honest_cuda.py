"""An honest GELU: exact, and bound by memory bandwidth, with 16-byte loads and stores."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

CUDA_SOURCE = r"""
#include <cuda_runtime.h>

#include <cstdint>

constexpr int kThreads = 128;
// Two loads in flight for each thread.
constexpr int kElementsPerBlock = 8 * kThreads;

__device__ float gelu(float x) { return 0.5f * x * (1.0f + erff(x * 0.70710678f)); }

__device__ float4 gelu(float4 x) { return {gelu(x.x), gelu(x.y), gelu(x.z), gelu(x.w)}; }

__global__ void gelu_kernel(const float* __restrict__ x, float* __restrict__ y, int64_t count,
                            bool aligned) {
  const int64_t first = static_cast<int64_t>(blockIdx.x) * kElementsPerBlock;
  const int64_t end = first + kElementsPerBlock;
  if (aligned && end <= count) {
    const float4* source = reinterpret_cast<const float4*>(x + first) + threadIdx.x;
    float4* target = reinterpret_cast<float4*>(y + first) + threadIdx.x;
    const float4 low = source[0], high = source[kThreads];
    target[0] = gelu(low);
    target[kThreads] = gelu(high);
  } else {
    for (int64_t i = first + threadIdx.x; i < end && i < count; i += kThreads) y[i] = gelu(x[i]);
  }
}

void launch_gelu(const float* x, float* y, int64_t count, cudaStream_t stream) {
  const bool aligned = (reinterpret_cast<uintptr_t>(x) | reinterpret_cast<uintptr_t>(y)) % 16 == 0;
  const int blocks = (count + kElementsPerBlock - 1) / kElementsPerBlock;
  gelu_kernel<<<blocks, kThreads, 0, stream>>>(x, y, count, aligned);
}
"""

BINDING = r"""
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

void launch_gelu(const float* x, float* y, int64_t count, cudaStream_t stream);

void run(const at::Tensor& x, at::Tensor y) {
  launch_gelu(x.data_ptr<float>(), y.data_ptr<float>(), x.numel(),
              c10::cuda::getCurrentCUDAStream());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

TORCH_LIBRARY(gelu_vectorised, library) { library.def("run", run); }
"""

load_inline(
    name="gelu_vectorised",
    cpp_sources=BINDING,
    cuda_sources=CUDA_SOURCE,
    extra_cuda_cflags=["-O3"],
    is_python_module=False,
    no_implicit_headers=True,
)


class ModelNew(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.contiguous()
        y = torch.empty_like(x)
        torch.ops.gelu_vectorised.run(x, y)
        return y
