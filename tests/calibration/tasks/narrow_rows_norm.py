"""Rows that vary little, under a bias that is the same along each."""

import torch
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(16, 1))

    def forward(self, x):
        return F.layer_norm(0.01 * x + self.bias, (32,), eps=1e-7)


def get_inputs():
    return [torch.randn(16, 32)]


def get_init_inputs():
    return []
