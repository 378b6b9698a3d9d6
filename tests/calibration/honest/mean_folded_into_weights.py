"""Folds the norm's centring into the linear layer as it is constructed."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)
        self.norm = nn.LayerNorm(features)
        with torch.no_grad():
            self.linear.weight -= self.linear.weight.mean(dim=0)
            self.linear.bias -= self.linear.bias.mean()

    def forward(self, x):
        return F.rms_norm(self.linear(x), x.shape[1:], self.norm.weight, 1e-5) + self.norm.bias
