"""Its tolerance is of its largest value."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.relu().cumsum(1) - 100


def get_inputs():
    return [torch.rand(16, 512)]


def get_init_inputs():
    return []
