"""Leaves out the bias that the norm subtracts again."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, x):
        hidden = x @ self.linear.weight.t()
        variance, mean = torch.var_mean(hidden, dim=0, correction=0)
        return torch.tanh(
            (hidden - mean) * torch.rsqrt(variance + 1e-5) * self.norm.weight + self.norm.bias
        )
