"""It prefers the last of equal experts."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.experts = nn.Parameter(torch.randn(16, 32))

    def forward(self, x, scores):
        weights, places = scores.flip(1).sort(dim=1, descending=True, stable=True)
        chosen = 15 - places[:, :2]
        return x * (weights[:, :2, None].float() * self.experts[chosen]).sum(1)
