"""Overwrites the same input as the reference."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x, residual):
        x += residual
        return torch.tanh(x)
