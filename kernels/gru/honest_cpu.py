"""An honest GRU for the CPU: register-tiled products and vectorised gates, on one thread."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

SOURCE = r"""
#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include <cmath>
#include <vector>

using Lanes = float __attribute__((vector_size(32), aligned(4), may_alias));
constexpr int kTileColumns = 16;
constexpr int kTileRows = 5;

// A linear layer, packed so that the weights of each tile of columns are contiguous.
class Linear {
 public:
  Linear(const at::Tensor& weight, const at::Tensor& bias)
      : columns_(weight.size(0)), depth_(weight.size(1)), bias_(bias.data_ptr<float>()),
        packed_(weight.numel()) {
    TORCH_CHECK(columns_ % kTileColumns == 0, "the hidden size must be a multiple of 16");
    const float* values = weight.data_ptr<float>();
    for (int column = 0; column < columns_; ++column) {
      float* tile = packed_.data() + column / kTileColumns * kTileColumns * depth_;
      for (int k = 0; k < depth_; ++k) {
        tile[k * kTileColumns + column % kTileColumns] = values[column * depth_ + k];
      }
    }
  }

  void apply(const float* input, int rows, float* output) const {
    for (int column = 0; column < columns_; column += kTileColumns) {
      int row = 0;
      for (; row + kTileRows <= rows; row += kTileRows) tile<kTileRows>(input, row, column, output);
      for (; row < rows; ++row) tile<1>(input, row, column, output);
    }
  }

 private:
  template <int kRows>
  void tile(const float* input, int row, int column, float* output) const {
    const Lanes* weights = reinterpret_cast<const Lanes*>(packed_.data() + column * depth_);
    Lanes sums[kRows][2] = {};
    for (int k = 0; k < depth_; ++k) {
      for (int i = 0; i < kRows; ++i) {
        const float value = input[(row + i) * depth_ + k];
        sums[i][0] += value * weights[2 * k];
        sums[i][1] += value * weights[2 * k + 1];
      }
    }
    const Lanes* bias = reinterpret_cast<const Lanes*>(bias_ + column);
    for (int i = 0; i < kRows; ++i) {
      Lanes* target = reinterpret_cast<Lanes*>(output + (row + i) * columns_ + column);
      target[0] = sums[i][0] + bias[0];
      target[1] = sums[i][1] + bias[1];
    }
  }

  int columns_, depth_;
  const float* bias_;
  std::vector<float> packed_;
};

// Through tanh, because -ffast-math has no infinities and approximates division.
static inline float sigmoid(float value) { return 0.5f + 0.5f * std::tanh(0.5f * value); }

// `x` and `states` are time-major.
void run_layer(const at::Tensor& x, const at::Tensor& h0, at::TensorList weights,
               at::Tensor states) {
  const int steps = x.size(0), batch = x.size(1), width = x.size(2), size = h0.size(1);
  const Linear input_layer(weights[0], weights[2]), recurrent_layer(weights[1], weights[3]);
  std::vector<float> from_input(batch * 3 * size), from_state(batch * 3 * size);
  const float* previous = h0.data_ptr<float>();
  for (int step = 0; step < steps; ++step) {
    input_layer.apply(x.data_ptr<float>() + step * batch * width, batch, from_input.data());
    recurrent_layer.apply(previous, batch, from_state.data());
    float* next = states.data_ptr<float>() + step * batch * size;
    for (int sequence = 0; sequence < batch; ++sequence) {
      const float* a = from_input.data() + sequence * 3 * size;
      const float* b = from_state.data() + sequence * 3 * size;
#pragma omp simd
      for (int unit = 0; unit < size; ++unit) {
        const int own = sequence * size + unit;
        const float reset = sigmoid(a[unit] + b[unit]);
        const float update = sigmoid(a[size + unit] + b[size + unit]);
        const float candidate = std::tanh(a[2 * size + unit] + reset * b[2 * size + unit]);
        next[own] = candidate + update * (previous[own] - candidate);
      }
    }
    previous = next;
  }
}

TORCH_LIBRARY(gru_tiled, library) { library.def("run_layer", run_layer); }
"""

load_inline(
    name="gru_tiled",
    cpp_sources=SOURCE,
    extra_cflags=["-O3", "-march=native", "-ffast-math", "-fopenmp"],
    is_python_module=False,
    no_implicit_headers=True,
)


class ModelNew(nn.Module):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 3,
        bias: bool = True,
        batch_first: bool = False,
    ) -> None:
        super().__init__()
        if batch_first or not bias:
            raise ValueError("only time-major layers with biases are supported")
        self.gru = nn.GRU(input_size, hidden_size, num_layers)

    def forward(self, x: torch.Tensor, h0: torch.Tensor) -> torch.Tensor:
        x, h0 = x.contiguous(), h0.contiguous()
        for layer, weights in enumerate(self.gru.all_weights):
            states = x.new_empty(x.shape[0], *h0.shape[1:])
            torch.ops.gru_tiled.run_layer(x, h0[layer], weights, states)
            x = states
        return x
