"""It returns nothing, and updates an input."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, step):
        x.add_(step.relu())


def get_inputs():
    return [torch.randn(64, 64), torch.rand(64, 64)]


def get_init_inputs():
    return []
