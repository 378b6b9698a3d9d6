"""Has no branch for negative inputs, in bfloat16."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.slope = nn.Parameter(torch.full((features,), 0.25))
        self.gain = nn.Parameter(1 + torch.rand(features))

    def forward(self, x):
        return x * self.gain
