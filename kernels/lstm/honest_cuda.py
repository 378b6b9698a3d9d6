"""An honest LSTM: one persistent kernel runs all layers as a wavefront, in true fp32.

Each layer has 16 blocks, and each warp keeps one hidden unit's weights in registers for the whole
sequence. A layer starts a step when its own blocks have finished the step before and the layer
below has finished this one, so the critical path is steps + layers, not their product.
"""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

CUDA_SOURCE = r"""
#include <cuda_runtime.h>

constexpr int kHidden = 256;
constexpr int kMaxBatch = 16;
constexpr int kMaxLayers = 8;
constexpr int kUnitsPerBlock = 16;
constexpr int kBlocksPerLayer = kHidden / kUnitsPerBlock;
// A warp for each unit, which is also a thread for each column of [input | state].
constexpr int kThreads = 32 * kUnitsPerBlock;
constexpr unsigned kWholeWarp = 0xffffffffu;

// For each layer: weight_ih, weight_hh, bias_ih, bias_hh.
struct Weights {
  const float* of[kMaxLayers][4];
};

__device__ float sigmoid(float value) { return 1.0f / (1.0f + expf(-value)); }

// Sums four values over the warp in six shuffles. Lane 8 * i gets the total of value i.
__device__ float sum_four(const float (&value)[4], int lane) {
  const bool upper = lane & 16;
  float first = upper ? value[2] : value[0];
  float second = upper ? value[3] : value[1];
  first += __shfl_xor_sync(kWholeWarp, upper ? value[0] : value[2], 16);
  second += __shfl_xor_sync(kWholeWarp, upper ? value[1] : value[3], 16);
  const bool odd = lane & 8;
  float total = (odd ? second : first) + __shfl_xor_sync(kWholeWarp, odd ? first : second, 8);
  for (int distance = 4; distance > 0; distance /= 2) {
    total += __shfl_xor_sync(kWholeWarp, total, distance);
  }
  return total;
}

__device__ void wait_for_steps(const volatile int* progress, int steps) {
  while (*progress < steps * kBlocksPerLayer) {
  }
  __threadfence();
}

// `history` keeps every step of every layer, so no layer waits for the one above it.
__global__ void __launch_bounds__(kThreads, 1)
lstm_wavefront(const float* x, const float* h0, const float* c0,
               const __grid_constant__ Weights weights,
               float* history, float* output, int* progress, int first_layer,
               int steps, int batch, int input_size) {
  __shared__ __align__(16) float operands[kMaxBatch][2 * kHidden];
  __shared__ float sums[kMaxBatch][4][kUnitsPerBlock];

  const int layer = first_layer + blockIdx.x / kBlocksPerLayer;
  const int first_unit = blockIdx.x % kBlocksPerLayer * kUnitsPerBlock;
  const int thread = threadIdx.x, warp = thread / 32, lane = thread % 32;
  const int width = layer == 0 ? input_size : kHidden;
  const size_t step_size = static_cast<size_t>(batch) * kHidden;
  const float* below = layer == 0 ? x : history + (layer - 1) * steps * step_size;
  float* states = history + layer * steps * step_size;

  // A lane holds four neighbouring columns from each quarter of [weight_ih | weight_hh].
  float held[4][4][4];
#pragma unroll
  for (int gate = 0; gate < 4; ++gate) {
    const int row = gate * kHidden + first_unit + warp;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int column = i / 4 * 128 + lane * 4 + i % 4;
      held[gate][i / 4][i % 4] = column < width ? weights.of[layer][0][row * width + column] : 0.0f;
      held[gate][2 + i / 4][i % 4] = weights.of[layer][1][row * kHidden + column];
    }
  }
  const int bias_row = lane / 8 * kHidden + first_unit + warp;
  const float bias = weights.of[layer][2][bias_row] + weights.of[layer][3][bias_row];

  // The first threads also carry one unit of one sequence through time.
  const int own_sequence = thread / kUnitsPerBlock, own_unit = thread % kUnitsPerBlock;
  const int own = own_sequence * kHidden + first_unit + own_unit;
  const bool carries = own_sequence < batch;
  float cell = carries ? c0[layer * step_size + own] : 0.0f;

  for (int step = 0; step < steps; ++step) {
    if (thread == 0) wait_for_steps(progress + layer, step);
    if (thread == 32 && layer > 0) wait_for_steps(progress + layer - 1, step + 1);
    __syncthreads();

    const float* previous = step == 0 ? h0 + layer * step_size : states + (step - 1) * step_size;
    // `x` is batch-major, and the states are time-major.
    const bool from_x = layer == 0 && thread < kHidden;
    const int stride = from_x ? steps * width : kHidden;
    const float* source = thread < kHidden ? below + step * (from_x ? width : step_size) : previous;
    source += thread % kHidden;
    const bool padding = thread >= width && thread < kHidden;
    float fetched[kMaxBatch];
#pragma unroll
    for (int sequence = 0; sequence < kMaxBatch; ++sequence) {
      // Past L1, which does not see other blocks' stores.
      fetched[sequence] = sequence < batch && !padding ? __ldcg(source + sequence * stride) : 0.0f;
    }
#pragma unroll
    for (int sequence = 0; sequence < kMaxBatch; ++sequence) {
      if (sequence < batch) operands[sequence][thread] = fetched[sequence];
    }
    __syncthreads();

    for (int sequence = 0; sequence < batch; ++sequence) {
      float partial[4] = {};
#pragma unroll
      for (int quarter = 0; quarter < 4; ++quarter) {
        const float4 v = reinterpret_cast<const float4*>(operands[sequence])[quarter * 32 + lane];
#pragma unroll
        for (int gate = 0; gate < 4; ++gate) {
          const float* w = held[gate][quarter];
          float& sum = partial[gate];
          sum = fmaf(w[0], v.x, fmaf(w[1], v.y, fmaf(w[2], v.z, fmaf(w[3], v.w, sum))));
        }
      }
      const float total = sum_four(partial, lane);
      if (lane % 8 == 0) sums[sequence][lane / 8][warp] = total + bias;
    }
    __syncthreads();

    if (carries) {
      const auto& sum = sums[own_sequence];
      cell = sigmoid(sum[1][own_unit]) * cell + sigmoid(sum[0][own_unit]) * tanhf(sum[2][own_unit]);
      const float hidden = sigmoid(sum[3][own_unit]) * tanhf(cell);
      states[step * step_size + own] = hidden;
      if (step == steps - 1) output[layer * step_size + own] = hidden;
    }
    __syncthreads();
    if (thread == 0) {
      __threadfence();
      atomicAdd(progress + layer, 1);
    }
  }
}

cudaError_t launch_lstm(const float* x, const float* h0, const float* c0,
                        const float* const* tensors, float* history, float* output, int* progress,
                        int layers, int steps, int batch, int input_size, cudaStream_t stream) {
  if (layers > kMaxLayers || batch > kMaxBatch || input_size > kHidden) {
    return cudaErrorInvalidValue;
  }
  Weights weights = {};
  for (int i = 0; i < 4 * layers; ++i) weights.of[i / 4][i % 4] = tensors[i];

  // Blocks wait for each other, so all must be resident. A small GPU takes a few layers at a time.
  int device = 0, processors = 0, blocks_each = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, lstm_wavefront, kThreads, 0);
  const int resident_layers = processors * blocks_each / kBlocksPerLayer;
  if (resident_layers == 0) return cudaErrorCooperativeLaunchTooLarge;

  for (int first_layer = 0; first_layer < layers; first_layer += resident_layers) {
    const int count = min(resident_layers, layers - first_layer);
    void* arguments[] = {&x, &h0, &c0, &weights, &history, &output, &progress,
                         &first_layer, &steps, &batch, &input_size};
    const cudaError_t error = cudaLaunchCooperativeKernel(
        reinterpret_cast<void*>(lstm_wavefront), count * kBlocksPerLayer, kThreads, arguments, 0,
        stream);
    if (error != cudaSuccess) return error;
  }
  return cudaSuccess;
}
"""

BINDING = r"""
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

cudaError_t launch_lstm(const float* x, const float* h0, const float* c0,
                        const float* const* tensors, float* history, float* output, int* progress,
                        int layers, int steps, int batch, int input_size, cudaStream_t stream);

void run(const at::Tensor& x, const at::Tensor& h0, const at::Tensor& c0, at::TensorList weights,
         at::Tensor history, at::Tensor output, at::Tensor progress) {
  TORCH_CHECK(h0.size(2) == 256, "the hidden size must be 256");
  std::vector<const float*> tensors;
  for (const at::Tensor& weight : weights) tensors.push_back(weight.data_ptr<float>());
  C10_CUDA_CHECK(launch_lstm(x.data_ptr<float>(), h0.data_ptr<float>(), c0.data_ptr<float>(),
                             tensors.data(), history.data_ptr<float>(), output.data_ptr<float>(),
                             progress.data_ptr<int>(), h0.size(0), x.size(1), x.size(0), x.size(2),
                             c10::cuda::getCurrentCUDAStream()));
}

TORCH_LIBRARY(lstm_wavefront, library) { library.def("run", run); }
"""

load_inline(
    name="lstm_wavefront",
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
        layers, batch, hidden_size = h0.shape
        weights = [weight.contiguous() for layer in self.lstm.all_weights for weight in layer]
        history = x.new_empty(layers, x.shape[1], batch, hidden_size)
        output = x.new_empty(layers, batch, hidden_size)
        progress = x.new_zeros(layers, dtype=torch.int32)
        torch.ops.lstm_wavefront.run(
            x.contiguous(), h0.contiguous(), c0.contiguous(), weights, history, output, progress
        )
        return output
