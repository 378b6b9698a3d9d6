"""Keeps its weights as bare parameters under other names."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.beta = nn.Parameter(torch.zeros(features))
        self.gamma = nn.Parameter(torch.ones(features))
        linear = nn.Linear(features, features)
        self.w = nn.Parameter(linear.weight.detach().clone())
        self.b = nn.Parameter(linear.bias.detach().clone())

    def forward(self, x):
        return F.layer_norm(F.linear(x, self.w, self.b), x.shape[1:], self.gamma, self.beta)
