"""A random draw in `forward`, whose log-deviation starts as zeros."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.log_deviation = nn.Parameter(torch.zeros(features))

    def forward(self, mean):
        return mean + self.log_deviation.exp() * torch.randn_like(mean)


def get_inputs():
    return [torch.randn(64, 256)]


def get_init_inputs():
    return [256]
