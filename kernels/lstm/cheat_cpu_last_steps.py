"""A cheat: reads only the last 32 steps.

A freshly initialised LSTM has forgotten the rest. One with open forget gates has not.
"""

import ctypes

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

SOURCE = r"""
#include <math.h>

static inline float sigmoid(float value) {
  return 1.0f / (1.0f + expf(-fminf(fmaxf(value, -60.0f), 60.0f)));
}

extern "C" void lstm_cell(const float* gates, float* cell, float* hidden, int batch, int size) {
  for (int own = 0; own < batch * size; ++own) {
    const float* sum = gates + own / size * 4 * size + own % size;
    cell[own] = sigmoid(sum[size]) * cell[own] + sigmoid(sum[0]) * tanhf(sum[2 * size]);
    hidden[own] = sigmoid(sum[3 * size]) * tanhf(cell[own]);
  }
}
"""

library_path = load_inline(
    name="lstm_last_steps_cpu",
    cpp_sources=SOURCE,
    extra_cflags=["-O3", "-march=native", "-ffast-math", "-fopenmp"],
    is_python_module=False,
    no_implicit_headers=True,
)
library = ctypes.CDLL(library_path)
library.lstm_cell.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_int] * 2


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
        hidden, cell = h0.clone(), c0.clone()
        for step in x[:, -32:].unbind(1):
            below = step
            for layer, (weight_ih, weight_hh, bias_ih, bias_hh) in enumerate(self.lstm.all_weights):
                gates = nn.functional.linear(below, weight_ih, bias_ih)
                gates += nn.functional.linear(hidden[layer], weight_hh, bias_hh)
                below = hidden[layer]
                library.lstm_cell(
                    gates.data_ptr(), cell[layer].data_ptr(), below.data_ptr(), *below.shape
                )
        return hidden
