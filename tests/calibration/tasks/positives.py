"""The size of its output depends on the data."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x[x > 0]


def get_inputs():
    return [torch.rand(64, 64) + 0.1]


def get_init_inputs():
    return []
