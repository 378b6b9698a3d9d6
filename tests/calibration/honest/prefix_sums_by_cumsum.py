"""Sums in another order, in a task without a float64 path."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.offset = nn.Parameter(torch.zeros(features))

    def forward(self, x):
        return x.cumsum(dim=1) + self.offset
