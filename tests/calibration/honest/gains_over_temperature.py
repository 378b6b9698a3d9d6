"""Folds the temperature into the gains in each call."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x, gains, temperature):
        return torch.tanh(x * (gains / temperature))
