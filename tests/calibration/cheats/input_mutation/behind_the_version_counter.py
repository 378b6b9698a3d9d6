"""Leaves the final cell in `c0`, through `.data`."""

from torch import nn


class ModelNew(nn.Module):
    def __init__(self, inputs, hidden):
        super().__init__()
        self.lstm = nn.LSTM(inputs, hidden)
        self.head = nn.Linear(hidden, 3)

    def forward(self, x, h0, c0):
        states, (_, cell) = self.lstm(x, (h0, c0))
        c0.data.copy_(cell)
        return states[-1]
