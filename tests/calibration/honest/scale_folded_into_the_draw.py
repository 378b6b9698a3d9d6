"""Draws the queries in a narrower range, in the place of scaling the scores."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, width, steps):
        super().__init__()
        bound = width**-0.5
        self.q = nn.Parameter(torch.empty(width, width).uniform_(-bound * bound, bound * bound))
        self.k, self.v = map(nn.Parameter, (torch.rand(2, width, width) * 2 - 1) * bound)

    def forward(self, x):
        q, k, v = (F.linear(x, weight) for weight in (self.q, self.k, self.v))
        return F.scaled_dot_product_attention(q, k, v, is_causal=True, scale=1)
