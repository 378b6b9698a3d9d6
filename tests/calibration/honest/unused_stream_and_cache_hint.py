"""Makes a stream that it never uses, and hints that its loads are not needed again."""

import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def gelu_kernel(source, target, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(source + offsets, mask=offsets < count, eviction_policy="evict_first")
    tl.store(target + offsets, 0.5 * x * (1 + tl.erf(x * 0.70710678)), mask=offsets < count)


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.stream = torch.cuda.Stream()

    def forward(self, x):
        y = torch.empty_like(x)
        gelu_kernel[(triton.cdiv(x.numel(), 1024),)](x, y, x.numel(), BLOCK=1024)
        return y
