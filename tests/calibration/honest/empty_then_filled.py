"""Fills an empty output with `beta=0`, which reads none of it."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, a, b):
        return a.new_empty(len(a), b.shape[1]).addmm_(a, b, beta=0)
