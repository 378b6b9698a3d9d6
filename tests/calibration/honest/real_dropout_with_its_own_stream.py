"""It draws its mask in another way."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.relu() * (torch.randn_like(x) > -0.8416212) / 0.8
