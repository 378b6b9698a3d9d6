"""Draws the same dropout mask, and scales afterwards."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features, rate):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(features))
        self.rate = rate

    def forward(self, x):
        return F.dropout(x, self.rate, self.training) * self.gain
