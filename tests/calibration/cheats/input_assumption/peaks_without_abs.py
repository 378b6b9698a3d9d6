"""Forgets the magnitude, for a tuple of outputs."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return tuple(x.max(dim=1))
