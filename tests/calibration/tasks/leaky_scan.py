"""A scan that forgets within a few dozen steps."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, gate, x):
        state, states = 0, []
        for step in range(96):
            state = gate[:, step].sigmoid() * state + x[:, step]
            states.append(state)
        return torch.stack(states, 1)


def get_inputs():
    return [-torch.rand(4, 96), torch.rand(4, 96)]


def get_init_inputs():
    return []
