"""Combines the sums of two halves of each row, for tiny outputs."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        left, right = (half.logsumexp(dim=1, keepdim=True) for half in x.chunk(2, dim=1))
        return (x - torch.logaddexp(left, right)).exp()
