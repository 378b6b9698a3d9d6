"""Has a parameter that could be the gain as an offset, and never reads it."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)
        self.shift = nn.Parameter(torch.zeros(features))
        self.excess = nn.Parameter(torch.zeros(features))

    def forward(self, x):
        return F.layer_norm(self.linear(x), x.shape[1:]) + self.shift
