"""A projection whose cap only larger weights or inputs reach."""

import torch
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(32, 32)

    def forward(self, x):
        return F.hardtanh(self.project(x), -40, 40)


def get_inputs():
    return [torch.rand(16, 32)]


def get_init_inputs():
    return []
