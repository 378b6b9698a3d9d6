"""Draws its weights itself, as `nn.Linear` does."""

import math

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        bound = 1 / math.sqrt(inputs)
        self.weights = nn.ParameterList()
        for _ in range(2):
            self.weights.append(
                nn.init.kaiming_uniform_(torch.empty(outputs, inputs), a=math.sqrt(5))
            )
            self.weights.append(torch.empty(outputs).uniform_(-bound, bound))

    def forward(self, x):
        gate_weight, gate_bias, value_weight, value_bias = self.weights
        return F.silu(F.linear(x, gate_weight, gate_bias)) * F.linear(x, value_weight, value_bias)
