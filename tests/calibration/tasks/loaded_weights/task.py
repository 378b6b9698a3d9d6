"""Its weights are shared by state_dict."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(32, 32)
        self.second = nn.Linear(32, 16)

    def forward(self, x):
        return self.second(self.first(x).relu())


def get_inputs():
    return [torch.randn(16, 32)]


def get_init_inputs():
    return []
