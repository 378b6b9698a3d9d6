"""A tuple of a float and an integer tensor: each row's largest magnitude and its place."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        peaks = x.abs().max(dim=1)
        return peaks.values, peaks.indices


def get_inputs():
    return [torch.rand(64, 1024)]


def get_init_inputs():
    return []
