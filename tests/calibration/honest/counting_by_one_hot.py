"""Counts integers by summing indicators."""

import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def forward(self, labels):
        return F.one_hot(labels, 16).sum(dim=1)
