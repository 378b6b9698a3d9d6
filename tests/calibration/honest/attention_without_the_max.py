"""Overflows only where the scores are really large."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, width, steps):
        super().__init__()
        self.project = nn.Linear(width, 3 * width, bias=False)
        self.register_buffer("allowed", torch.ones(steps, steps).tril())

    def forward(self, x):
        q, k, v = self.project(x).chunk(3, dim=-1)
        weights = (q @ k.mT / q.shape[-1] ** 0.5).exp() * self.allowed
        return weights @ v / weights.sum(dim=-1, keepdim=True)
