"""Stores the norm's gain as its distance from one."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)
        self.excess = nn.Parameter(torch.zeros(features))
        self.shift = nn.Parameter(torch.zeros(features))

    def forward(self, x):
        return F.layer_norm(self.linear(x), x.shape[1:], self.excess + 1, self.shift)
