"""Adds partial sums with atomics, so its rounding varies between runs."""

import triton
import triton.language as tl
from torch import nn


@triton.jit
def mean_square_kernel(predicted, target, total, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < count
    error = tl.load(predicted + offsets, inside, 0.0) - tl.load(target + offsets, inside, 0.0)
    tl.atomic_add(total, tl.sum(error * error) / count)


class ModelNew(nn.Module):
    def forward(self, predicted, target):
        total = predicted.new_zeros(())
        count = predicted.numel()
        mean_square_kernel[(triton.cdiv(count, 1024),)](predicted, target, total, count, BLOCK=1024)
        return total
