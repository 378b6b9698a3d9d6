"""Only the last token of the input reaches the output."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.head = nn.Linear(features, 10)

    def forward(self, tokens):
        return self.head(torch.tanh(tokens[:, -1]))


def get_inputs():
    return [torch.randn(16, 64, 128)]


def get_init_inputs():
    return [128]
