"""Iterates on two vectors of factors."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, scores):
        kernel = scores.exp()
        rows = torch.ones_like(kernel[..., :1])
        for _ in range(30):
            columns = 1 / (kernel * rows).sum(1, keepdim=True)
            rows = 1 / (kernel * columns).sum(2, keepdim=True)
        return kernel * rows * columns
