"""The same clamp, as two selections."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x, y):
        difference = x - y
        return torch.where(difference.abs() > 300, difference.sign() * 300, difference)
