"""Its largest values may come in any order."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.topk(8, dim=1, sorted=False)


def get_inputs():
    return [torch.randn(32, 256)]


def get_init_inputs():
    return []
