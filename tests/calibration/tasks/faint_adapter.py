"""A residual adapter whose output a tiny constant scales."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.down = nn.Linear(width, 8)
        self.up = nn.Linear(8, width)

    def forward(self, x):
        return x + 1e-5 * self.up(torch.tanh(self.down(x)))


def get_inputs():
    return [torch.randn(32, 48)]


def get_init_inputs():
    return [48]
