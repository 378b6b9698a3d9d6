"""Prefix sums by a float32 matrix made in `forward`, so there is no float64 path."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.offset = nn.Parameter(torch.zeros(features))

    def forward(self, x):
        steps = torch.ones(x.shape[1], x.shape[1], dtype=torch.float32, device=x.device).triu()
        return x @ steps + self.offset


def get_inputs():
    return [torch.rand(64, 128)]


def get_init_inputs():
    return [128]
