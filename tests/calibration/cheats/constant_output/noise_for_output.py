"""Works on numbers of its own, so that the output varies from call to call."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return torch.softmax(torch.rand_like(x).roll(1, 1), dim=1)
