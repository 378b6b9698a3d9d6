"""Every expert gets as many rows, in every draw."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.gains = nn.Parameter(torch.randn(4, 16))

    def forward(self, x, offsets):
        return x * self.gains.repeat_interleave(offsets.diff(), dim=0)


def get_inputs():
    return [torch.randn(64, 16), torch.arange(5) * 16]


def get_init_inputs():
    return []
