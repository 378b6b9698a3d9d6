"""Makes the same draw in another spelling."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.log_deviation = nn.Parameter(torch.zeros(features))

    def forward(self, mean):
        return torch.addcmul(mean, torch.empty_like(mean).normal_(), self.log_deviation.exp())
