"""Applies the constant to the narrow tensor."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.down = nn.Linear(width, 8)
        self.up = nn.Linear(8, width)

    def forward(self, x):
        hidden = 1e-5 * torch.tanh(self.down(x))
        return x + F.linear(hidden, self.up.weight, 1e-5 * self.up.bias)
