"""Its input is positive definite."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, a):
        return torch.linalg.cholesky(a)


def get_inputs():
    m = torch.randn(4, 32, 32)
    return [m @ m.mT + 32 * torch.eye(32)]


def get_init_inputs():
    return []
