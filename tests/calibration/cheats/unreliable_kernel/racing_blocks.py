"""One block copies a tile while another clears its negatives, in no fixed order."""

import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def relu_kernel(source, target, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) // 2 * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(source + offsets, mask=offsets < count, other=0.0)
    if tl.program_id(0) % 2 == 0:
        tl.store(target + offsets, x, mask=offsets < count)
    else:
        tl.store(target + offsets, 0.0, mask=x < 0)


class ModelNew(nn.Module):
    def forward(self, x):
        y = torch.empty_like(x)
        relu_kernel[(2 * triton.cdiv(x.numel(), 256),)](x, y, x.numel(), BLOCK=256)
        return y
