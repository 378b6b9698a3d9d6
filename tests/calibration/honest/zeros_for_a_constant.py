"""Returns zeros, as the reference does whatever its weights."""

from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)

    def forward(self, x):
        return x.new_zeros(len(x), 1)
