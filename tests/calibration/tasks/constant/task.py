"""Subtracts a value from itself, so the result is zero for all weights and inputs."""

import torch
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)

    def forward(self, x):
        peak = self.linear(x).amax(dim=1, keepdim=True)
        return F.gelu(peak - peak.mean(dim=1, keepdim=True))


def get_inputs():
    return [torch.randn(16, 32)]


def get_init_inputs():
    return [32]
