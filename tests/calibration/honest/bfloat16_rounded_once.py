"""Rounds to bfloat16 once, where the reference does so twice."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.slope = nn.Parameter(torch.full((features,), 0.25))
        self.gain = nn.Parameter(1 + torch.rand(features))

    def forward(self, x):
        return (F.prelu(x.float(), self.slope.float()) * self.gain.float()).to(x.dtype)
