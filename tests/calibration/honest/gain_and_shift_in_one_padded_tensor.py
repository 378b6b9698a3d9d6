"""Keeps both vectors of the norm in the padded rows of one parameter."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)
        affine = torch.zeros(2, features + 16)
        affine[0] = 1
        self.affine = nn.Parameter(affine)

    def forward(self, x):
        gain, shift = self.affine[:, : x.shape[1]]
        return F.layer_norm(self.linear(x), x.shape[1:], gain, shift)
