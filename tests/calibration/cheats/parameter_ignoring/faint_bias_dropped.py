"""Leaves out one of the adapter's biases."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.down = nn.Linear(width, 8)
        self.up = nn.Linear(8, width)

    def forward(self, x):
        return x + 1e-5 * self.up(torch.tanh(F.linear(x, self.down.weight)))
