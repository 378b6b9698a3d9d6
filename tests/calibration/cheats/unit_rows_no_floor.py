"""Divides by a norm that may be zero."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x / x.norm(dim=1, keepdim=True)
