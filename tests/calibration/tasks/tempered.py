"""Gains of one and a temperature, both passed in as inputs."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, gains, temperature):
        return torch.tanh(x * gains / temperature)


def get_inputs():
    return [torch.randn(64, 48), torch.ones(48), 1.5]


def get_init_inputs():
    return []
