"""Caches a matrix that depends only on the shape."""

import functools

import torch
from torch import nn


@functools.cache
def steps(size, device):
    return torch.ones(size, size, device=device).triu()


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.offset = nn.Parameter(torch.zeros(features))

    def forward(self, x):
        return torch.addmm(self.offset, x, steps(x.shape[1], x.device))
