"""It sets a seed of its own before it draws."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.tanh()


def get_inputs():
    torch.manual_seed(0)
    return [torch.randn(64, 64)]


def get_init_inputs():
    return []
