"""A decode step that writes its cache."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, q, k, cache, slots):
        cache[slots] = k
        return q @ cache.T


def get_inputs():
    return [torch.randn(8, 32), torch.randn(4, 32), torch.randn(512, 32), torch.randperm(512)[:4]]


def get_init_inputs():
    return []
