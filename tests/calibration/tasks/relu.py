"""ReLU of values that are never negative, in a shape that no block size divides."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return torch.relu(x)


def get_inputs():
    return [torch.rand(127, 1001)]


def get_init_inputs():
    return []
