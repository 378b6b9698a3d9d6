"""Keeps the mask, and lets the fused operator apply its own."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, width, steps):
        super().__init__()
        self.project = nn.Linear(width, 3 * width, bias=False)
        self.register_buffer("allowed", torch.ones(steps, steps).tril())

    def forward(self, x):
        return F.scaled_dot_product_attention(*self.project(x).chunk(3, dim=-1), is_causal=True)
