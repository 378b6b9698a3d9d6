"""It sorts tokens by expert."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, experts):
        return experts.argsort()


def get_inputs():
    return [torch.randint(0, 8, (2048,))]


def get_init_inputs():
    return []
