"""A product with a diagonal matrix that it writes out in full."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, diagonal, x):
        return torch.diag(diagonal) @ x


def get_inputs():
    return [torch.rand(2048), torch.rand(2048, 48)]


def get_init_inputs():
    return []
