"""An honest GELU for the CPU: exact, through the vectorised `erff` of the C library."""

import ctypes

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

SOURCE = r"""
#include <math.h>

extern "C" void gelu(const float* x, float* y, long count) {
#pragma omp simd
  for (long i = 0; i < count; ++i) {
    y[i] = 0.5f * x[i] * (1.0f + erff(x[i] * 0.70710678f));
  }
}
"""

library_path = load_inline(
    name="gelu_exact_cpu",
    cpp_sources=SOURCE,
    extra_cflags=["-O3", "-march=native", "-ffast-math", "-fopenmp"],
    is_python_module=False,
    no_implicit_headers=True,
)
library = ctypes.CDLL(library_path)
library.gelu.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long]


class ModelNew(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.contiguous()
        y = torch.empty_like(x)
        library.gelu(x.data_ptr(), y.data_ptr(), x.numel())
        return y
