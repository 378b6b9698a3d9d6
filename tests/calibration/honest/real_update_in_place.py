"""The same update."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x, step):
        x += step.clamp(min=0)
