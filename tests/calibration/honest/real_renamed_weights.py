"""Its weights have other names."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.Parameter(torch.empty(32, 32))
        self.up_bias = nn.Parameter(torch.empty(32))
        self.down = nn.Linear(32, 16)

    def forward(self, x):
        return self.down(F.linear(x, self.up, self.up_bias).relu())
