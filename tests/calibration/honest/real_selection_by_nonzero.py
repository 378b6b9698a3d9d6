"""It gathers what it selects."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        flat = x.flatten()
        return flat[flat.gt(0).nonzero().flatten()]
