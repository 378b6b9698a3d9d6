"""Rescales only if Python finds a large value."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        peak = x.abs().max().item()
        return x / peak if peak > 150 else x + 1


def get_inputs():
    return [torch.rand(16, 64)]


def get_init_inputs():
    return []
