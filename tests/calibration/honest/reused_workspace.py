"""Keeps one workspace for all calls, and overwrites it."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.workspace = None

    def forward(self, predicted, target):
        if self.workspace is None or self.workspace.shape != target.shape:
            self.workspace = torch.empty_like(target)
        return torch.sub(predicted, target, out=self.workspace).square_().mean()
