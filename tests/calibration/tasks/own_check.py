"""Its own check takes any type."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.relu().double().cumsum(1)


def get_inputs():
    return [torch.rand(32, 256)]


def get_init_inputs():
    return []


def check_implementation(data, output, expected):
    return torch.allclose(output.double(), expected, rtol=1e-4, atol=1e-4)
