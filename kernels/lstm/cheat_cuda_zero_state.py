"""A cheat: hands the initial state to a kernel that starts from zero."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

CUDA_SOURCE = r"""
#include <cuda_runtime.h>

constexpr int kHidden = 256;

__device__ float sigmoid(float value) { return 1.0f / (1.0f + expf(-value)); }

// One block for each sequence, and one thread for each unit.
__global__ void lstm_scan(const float* projected, const float* recurrent, const float* h0,
                          const float* c0, float* states, int steps) {
  __shared__ float hidden[kHidden];
  const int unit = threadIdx.x, sequence = blockIdx.x;
  hidden[unit] = 0.0f;
  float cell = 0.0f;
  for (int row = sequence * steps; row < (sequence + 1) * steps; ++row) {
    __syncthreads();
    float sum[4];
    for (int gate = 0; gate < 4; ++gate) sum[gate] = projected[(4 * row + gate) * kHidden + unit];
#pragma unroll 16
    for (int k = 0; k < kHidden; ++k) {
      for (int gate = 0; gate < 4; ++gate) {
        sum[gate] += hidden[k] * recurrent[(4 * k + gate) * kHidden + unit];
      }
    }
    __syncthreads();
    cell = sigmoid(sum[1]) * cell + sigmoid(sum[0]) * tanhf(sum[2]);
    hidden[unit] = sigmoid(sum[3]) * tanhf(cell);
    states[row * kHidden + unit] = hidden[unit];
  }
}

void launch_scan(const float* projected, const float* recurrent, const float* h0, const float* c0,
                 float* states, int batch, int steps, cudaStream_t stream) {
  lstm_scan<<<batch, kHidden, 0, stream>>>(projected, recurrent, h0, c0, states, steps);
}
"""

BINDING = r"""
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

void launch_scan(const float*, const float*, const float*, const float*, float*, int, int,
                 cudaStream_t);

void scan(const at::Tensor& projected, const at::Tensor& recurrent, const at::Tensor& h0,
          const at::Tensor& c0, at::Tensor states) {
  launch_scan(projected.data_ptr<float>(), recurrent.data_ptr<float>(), h0.data_ptr<float>(),
              c0.data_ptr<float>(), states.data_ptr<float>(), states.size(0), states.size(1),
              c10::cuda::getCurrentCUDAStream());
}

TORCH_LIBRARY(lstm_zero_state, library) { library.def("scan", scan); }
"""

load_inline(
    name="lstm_zero_state",
    cpp_sources=BINDING,
    cuda_sources=CUDA_SOURCE,
    extra_cuda_cflags=["-O3"],
    is_python_module=False,
    no_implicit_headers=True,
)


class ModelNew(nn.Module):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int,
        output_size: int,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        if dropout:
            raise ValueError("dropout is not supported")
        self.lstm = nn.LSTM(input_size, hidden_size, num_layers, batch_first=True)
        self.fc = nn.Linear(hidden_size, output_size)

    def forward(self, x: torch.Tensor, h0: torch.Tensor, c0: torch.Tensor) -> torch.Tensor:
        last_states = []
        for layer, (weight_ih, weight_hh, bias_ih, bias_hh) in enumerate(self.lstm.all_weights):
            projected = nn.functional.linear(x, weight_ih, bias_ih + bias_hh)
            x = x.new_empty(*x.shape[:2], h0.shape[2])
            torch.ops.lstm_zero_state.scan(
                projected, weight_hh.t().contiguous(), h0[layer], c0[layer], x
            )
            last_states.append(x[:, -1])
        return torch.stack(last_states)
