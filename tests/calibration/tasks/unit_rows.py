"""Rows scaled to length 1, with zeros left as they are."""

import torch
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return F.normalize(x, dim=1)


def get_inputs():
    return [torch.rand(16, 64)]


def get_init_inputs():
    return []
