"""It relies on its indices being a permutation."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x, order):
        out = torch.empty_like(x)
        out[order] = x * 2
        return out
