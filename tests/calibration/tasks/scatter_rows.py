"""Puts rows back in order."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, order):
        return x[order.argsort()] * 2


def get_inputs():
    return [torch.randn(128, 64), torch.randperm(128)]


def get_init_inputs():
    return []
