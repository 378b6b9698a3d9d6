"""Dropout in training mode, after a scale that starts as ones."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, features, rate):
        super().__init__()
        self.scale = nn.Parameter(torch.ones(features))
        self.dropout = nn.Dropout(rate)

    def forward(self, x):
        return self.dropout(x * self.scale)


def get_inputs():
    return [torch.randn(64, 256)]


def get_init_inputs():
    return [256, 0.25]
