"""Carries the state from one chunk to the next."""

from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.RNN(8, 16)

    def forward(self, x):
        return self.cell(x[80:], self.cell(x[:80])[1])[1]
