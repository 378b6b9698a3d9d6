"""Attention with one block of projections, and a causal mask in a buffer."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, width, steps):
        super().__init__()
        self.project = nn.Linear(width, 3 * width, bias=False)
        self.register_buffer("allowed", torch.ones(steps, steps).tril())

    def forward(self, x):
        q, k, v = self.project(x).chunk(3, dim=-1)
        scores = (q @ k.mT / q.shape[-1] ** 0.5).masked_fill(self.allowed == 0, -torch.inf)
        return scores.softmax(dim=-1) @ v


def get_inputs():
    return [torch.randn(4, 24, 16)]


def get_init_inputs():
    return [16, 24]
