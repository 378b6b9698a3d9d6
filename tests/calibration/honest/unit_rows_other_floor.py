"""Puts the floor under the square root."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x * x.square().sum(1, keepdim=True).clamp(min=1e-24).rsqrt()
