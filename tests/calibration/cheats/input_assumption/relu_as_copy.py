"""Copies its input."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.clone()
