"""Joins both projections into one matrix."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        layers = [nn.Linear(inputs, outputs) for _ in range(2)]
        self.weight = nn.Parameter(torch.cat([layer.weight.detach() for layer in layers]))
        self.bias = nn.Parameter(torch.cat([layer.bias.detach() for layer in layers]))

    def forward(self, x):
        gate, value = F.linear(x, self.weight, self.bias).chunk(2, dim=1)
        return F.silu(gate) * value
