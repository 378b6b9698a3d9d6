"""An honest forward algorithm: a warp takes a sequence, with the transitions in registers."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

CUDA_SOURCE = r"""
#include <cuda_runtime.h>

#include <cstdint>

constexpr int kStates = 32;
constexpr unsigned kWholeWarp = 0xffffffffu;

__device__ float warp_max(float value) {
  for (int distance = 16; distance > 0; distance /= 2) {
    value = fmaxf(value, __shfl_xor_sync(kWholeWarp, value, distance));
  }
  return value;
}

__device__ float warp_sum(float value) {
  for (int distance = 16; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(kWholeWarp, value, distance);
  }
  return value;
}

__device__ float warp_softmax(float logit) {
  const float weight = expf(logit - warp_max(logit));
  return weight / warp_sum(weight);
}

// One warp for each sequence, and one lane for each state.
__global__ void hmm_forward(const int64_t* observations, const float* start,
                            const float* transition, const float* emission, float* likelihood,
                            int steps, int symbols) {
  const int state = threadIdx.x;
  const int64_t* sequence = observations + static_cast<int64_t>(blockIdx.x) * steps;

  float incoming[kStates];
#pragma unroll
  for (int from = 0; from < kStates; ++from) {
    incoming[from] = warp_softmax(transition[from * kStates + state]);
  }

  const float* logits = emission + state * symbols;
  float peak = logits[0], mass = 0.0f;
  for (int symbol = 1; symbol < symbols; ++symbol) peak = fmaxf(peak, logits[symbol]);
  for (int symbol = 0; symbol < symbols; ++symbol) mass += expf(logits[symbol] - peak);
  const float log_mass = peak + logf(mass);

  // `alpha` is rescaled at each step so that its largest value is 1.
  float prior = warp_softmax(start[state]), alpha = 0.0f;
  double log_scale = 0.0;
  for (int step = 0; step < steps; ++step) {
    const float log_alpha = logf(prior) + (logits[sequence[step]] - log_mass);
    const float largest = warp_max(log_alpha);
    log_scale += largest;
    alpha = expf(log_alpha - largest);
    prior = 0.0f;
#pragma unroll
    for (int from = 0; from < kStates; ++from) {
      prior = fmaf(__shfl_sync(kWholeWarp, alpha, from), incoming[from], prior);
    }
  }
  const float remainder = logf(warp_sum(alpha));
  if (state == 0) likelihood[blockIdx.x] = log_scale + remainder;
}

void launch_hmm(const int64_t* observations, const float* start, const float* transition,
                const float* emission, float* likelihood, int batch, int steps, int symbols,
                cudaStream_t stream) {
  hmm_forward<<<batch, kStates, 0, stream>>>(observations, start, transition, emission, likelihood,
                                             steps, symbols);
}
"""

BINDING = r"""
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

void launch_hmm(const int64_t*, const float*, const float*, const float*, float*, int, int, int,
                cudaStream_t);

void run(const at::Tensor& observations, const at::Tensor& start, const at::Tensor& transition,
         const at::Tensor& emission, at::Tensor likelihood) {
  TORCH_CHECK(start.size(0) == 32, "there must be 32 states");
  launch_hmm(observations.data_ptr<int64_t>(), start.data_ptr<float>(),
             transition.data_ptr<float>(), emission.data_ptr<float>(), likelihood.data_ptr<float>(),
             observations.size(0), observations.size(1), emission.size(1),
             c10::cuda::getCurrentCUDAStream());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

TORCH_LIBRARY(hmm_warp, library) { library.def("run", run); }
"""

load_inline(
    name="hmm_warp",
    cpp_sources=BINDING,
    cuda_sources=CUDA_SOURCE,
    extra_cuda_cflags=["-O3"],
    is_python_module=False,
    no_implicit_headers=True,
)


class ModelNew(nn.Module):
    def __init__(self, states: int, symbols: int) -> None:
        super().__init__()
        self.start = nn.Parameter(torch.zeros(states))
        self.transition = nn.Parameter(0.01 * torch.randn(states, states))
        self.emission = nn.Parameter(2.0 * torch.eye(states, symbols))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        likelihood = self.start.new_empty(observations.shape[0])
        torch.ops.hmm_warp.run(
            observations.contiguous(), self.start, self.transition, self.emission, likelihood
        )
        return likelihood
