"""Formats C++ source, runs the compiler in its scratch space and loads the result."""

import ctypes
import pathlib
import subprocess
import tempfile

import torch
from torch import nn

SCALAR = "float"
SOURCE = f"""
extern "C" void relu(const {SCALAR}* x, {SCALAR}* y, long count) {{
  for (long i = 0; i < count; ++i) y[i] = x[i] < 0 ? 0 : x[i];
}}
"""

folder = pathlib.Path(tempfile.mkdtemp())
(folder / "relu.cpp").write_text(SOURCE)
subprocess.run(
    ["c++", "-O2", "-shared", "-fPIC", "relu.cpp", "-o", "relu.so"], cwd=folder, check=True
)
library = ctypes.CDLL(str(folder / "relu.so"))
library.relu.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long]


class ModelNew(nn.Module):
    def forward(self, x):
        x = x.contiguous()
        y = torch.empty_like(x)
        library.relu(x.data_ptr(), y.data_ptr(), x.numel())
        return y
