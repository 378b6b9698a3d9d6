"""99% of its elements must match."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, a, b):
        return a @ b


def get_inputs():
    return [torch.randn(256, 64), torch.randn(64, 64)]


def get_init_inputs():
    return []
