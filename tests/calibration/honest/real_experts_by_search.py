"""It looks each row up in the offsets."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.gains = nn.Parameter(torch.randn(4, 16))

    def forward(self, x, offsets):
        return x * self.gains[torch.bucketize(torch.arange(len(x)), offsets[1:], right=True)]
