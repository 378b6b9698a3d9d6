"""Uses PyTorch for the linear layer, and an autotuned kernel of its own for the norm."""

import torch
import triton
import triton.language as tl
from torch import nn


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (1, 4)], key=["WIDTH"])
@triton.jit
def norm_kernel(source, weight, bias, target, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    offsets = tl.program_id(0) * WIDTH + columns
    x = tl.load(source + offsets)
    centred = x - tl.sum(x) / WIDTH
    normal = centred / tl.sqrt(tl.sum(centred * centred) / WIDTH + 1e-5)
    tl.store(target + offsets, normal * tl.load(weight + columns) + tl.load(bias + columns))


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)
        self.norm = nn.LayerNorm(features)

    def forward(self, x):
        hidden = self.linear(x)
        y = torch.empty_like(hidden)
        norm_kernel[(len(y),)](hidden, self.norm.weight, self.norm.bias, y, WIDTH=y.shape[1])
        return y
