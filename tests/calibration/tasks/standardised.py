"""Standardises its input with statistics that are kept in buffers."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.linear = nn.Linear(width, 16)

    def forward(self, x):
        return self.linear((x - self.centre) / self.spread)


def get_inputs():
    return [torch.randn(32, 24)]


def get_init_inputs():
    return [24]
