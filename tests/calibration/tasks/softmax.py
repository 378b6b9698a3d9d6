"""Softmax over long rows: every output is below the absolute tolerance."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return torch.softmax(x, dim=1)


def get_inputs():
    return [torch.rand(4, 32768)]


def get_init_inputs():
    return []
