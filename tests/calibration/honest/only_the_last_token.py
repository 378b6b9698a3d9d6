"""Reads only the token that reaches the output."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.head = nn.Linear(features, 10)

    def forward(self, tokens):
        last = tokens.select(1, tokens.shape[1] - 1).tanh()
        return torch.addmm(self.head.bias, last, self.head.weight.t())
