"""An LSTM that forgets its initial state and early steps, with a head that is dropped."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, inputs, hidden):
        super().__init__()
        self.lstm = nn.LSTM(inputs, hidden)
        self.head = nn.Linear(hidden, 3)

    def forward(self, x, h0, c0):
        states, _ = self.lstm(x, (h0, c0))
        self.head(states[-1])
        return states[-1]


def get_inputs():
    return [torch.rand(96, 4, 8), torch.rand(1, 4, 16), torch.rand(1, 4, 16)]


def get_init_inputs():
    return [8, 16]
