"""Has no parameter at all."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()

    def forward(self, mean):
        return mean + torch.randn_like(mean)
