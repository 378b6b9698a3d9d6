"""A scalar output that hardly varies between draws."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, predicted, target):
        return (predicted - target).square().mean()


def get_inputs():
    return [0.2 * torch.rand(256, 1024), 0.2 * torch.rand(256, 1024)]


def get_init_inputs():
    return []
