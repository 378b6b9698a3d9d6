"""The last state of a recurrence that forgets within a few dozen steps."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.RNN(8, 16)

    def forward(self, x):
        return self.cell(x)[1]


def get_inputs():
    return [torch.rand(160, 2, 8)]


def get_init_inputs():
    return []
