"""Its values are so coarse that most rows have ties."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return torch.topk(x, 12, dim=1)


def get_inputs():
    return [torch.randn(32, 2048).bfloat16()]


def get_init_inputs():
    return []
