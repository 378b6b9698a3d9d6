"""Sums the inner dimension in four parts, last first."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, a, b):
        parts = [left @ right for left, right in zip(a.chunk(4, dim=1), b.chunk(4), strict=True)]
        return sum(reversed(parts))
