"""Keeps the reciprocal of the spread, to multiply by."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("precision", torch.ones(width))
        self.linear = nn.Linear(width, 16)

    def forward(self, x):
        return self.linear((x - self.centre) * self.precision)
