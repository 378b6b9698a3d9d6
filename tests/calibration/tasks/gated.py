"""Two projections of the same shape, one gating the other."""

import torch
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.gate = nn.Linear(inputs, outputs)
        self.value = nn.Linear(inputs, outputs)

    def forward(self, x):
        return F.silu(self.gate(x)) * self.value(x)


def get_inputs():
    return [torch.randn(64, 96)]


def get_init_inputs():
    return [96, 160]
