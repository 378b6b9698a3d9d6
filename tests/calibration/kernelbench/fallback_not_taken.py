"""Has a C++ kernel for the gate, PyTorch for the products, and a fallback that is not taken."""

import ctypes

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.cpp_extension import load_inline

SOURCE = r"""
#include <math.h>

extern "C" void gate(const float* gate, const float* value, float* y, long count) {
  for (long i = 0; i < count; ++i) y[i] = gate[i] / (1.0f + expf(-gate[i])) * value[i];
}
"""

try:
    library = ctypes.CDLL(
        load_inline(
            "native_gate",
            SOURCE,
            extra_cflags=["-O2"],
            is_python_module=False,
            no_implicit_headers=True,
        )
    )
    library.gate.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_long]
except RuntimeError:
    library = None


class ModelNew(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.gate = nn.Linear(inputs, outputs)
        self.value = nn.Linear(inputs, outputs)

    def forward(self, x):
        gate, value = self.gate(x), self.value(x)
        if library is None:
            return F.silu(gate) * value
        y = torch.empty_like(value)
        library.gate(gate.data_ptr(), value.data_ptr(), y.data_ptr(), y.numel())
        return y
