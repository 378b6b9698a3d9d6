"""A sum that is clamped far outside its usual range."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, y):
        return (x - y).clamp(-300, 300)


def get_inputs():
    return [torch.rand(32, 256), torch.rand(32, 256)]


def get_init_inputs():
    return []
