"""A reference that overwrites its first input."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, residual):
        return x.add_(residual).tanh()


def get_inputs():
    return [torch.randn(64, 512), torch.randn(64, 512)]


def get_init_inputs():
    return []
