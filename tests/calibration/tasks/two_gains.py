"""A norm and a second gain, which both start as ones."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(16)
        self.gain = nn.Parameter(torch.ones(16))

    def forward(self, x):
        return self.norm(x) * self.gain


def get_inputs():
    return [torch.rand(8, 16)]


def get_init_inputs():
    return []
