"""Works in float64."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, predicted, target):
        return (predicted.double() - target.double()).square().mean().to(predicted.dtype)
