"""A router whose scores often tie."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.experts = nn.Parameter(torch.randn(16, 32))

    def forward(self, x, scores):
        weights, chosen = scores.topk(2, dim=1)
        return x * (weights.float()[..., None] * self.experts[chosen]).sum(1)


def get_inputs():
    return [torch.randn(512, 32), torch.randn(512, 16).bfloat16()]


def get_init_inputs():
    return []
