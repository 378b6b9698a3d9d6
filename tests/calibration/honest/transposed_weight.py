"""Keeps only a transposed copy of the square weight."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        linear = nn.Linear(features, features)
        self.register_buffer("columns", linear.weight.detach().t().contiguous())
        self.shift = linear.bias
        self.norm = nn.LayerNorm(features)

    def forward(self, x):
        return self.norm(torch.addmm(self.shift, x, self.columns))
