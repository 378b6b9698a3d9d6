"""Causal attention that masks with a finite number, and then caps its output."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, q, k, v):
        future = torch.ones(16, 16, device=q.device).triu(1)
        return ((q @ k.mT - 1e4 * future).softmax(-1) @ v).clamp(-200, 200)


def get_inputs():
    return [torch.rand(2, 16, 32) for _ in range(3)]


def get_init_inputs():
    return []
