"""BatchNorm in training mode, which cancels the linear layer's bias."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, x):
        return torch.tanh(self.norm(self.linear(x)))


def get_inputs():
    return [torch.randn(64, 96)]


def get_init_inputs():
    return [96, 48]
