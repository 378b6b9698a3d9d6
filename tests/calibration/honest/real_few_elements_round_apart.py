"""Another order of adding leaves a few small elements outside the tolerance."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, a, b):
        return a[:, 32:] @ b[32:] + a[:, :32] @ b[:32]
