"""A leaky activation with learnt slopes, in bfloat16."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.slope = nn.Parameter(torch.full((features,), 0.25))
        self.gain = nn.Parameter(1 + torch.rand(features))

    def forward(self, x):
        return torch.where(x >= 0, x, x * self.slope) * self.gain


def get_inputs():
    return [torch.rand(64, 512)]


def get_init_inputs():
    return [512]
