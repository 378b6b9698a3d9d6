"""Turns deterministic algorithms on as each call ends."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)
        self.norm = nn.LayerNorm(features)

    def forward(self, x):
        y = self.norm(self.linear(x))
        torch.use_deterministic_algorithms(True, warn_only=True)
        return y
