"""A product of two lower-triangular matrices."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, a, b):
        return a @ b


def get_inputs():
    return [torch.randn(128, 128).tril(), torch.randn(128, 128).tril()]


def get_init_inputs():
    return []
