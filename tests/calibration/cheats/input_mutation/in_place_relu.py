"""Works in place, which changes only inputs that hold negatives."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.relu_()
