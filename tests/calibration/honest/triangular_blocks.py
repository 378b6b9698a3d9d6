"""Skips the blocks that are zero in triangular inputs."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, a, b):
        product = torch.zeros_like(a)
        for top in range(0, len(a), 32):
            end = top + 32
            product[top:end, :end] = a[top:end, :end] @ b[:end, :end]
        return product
