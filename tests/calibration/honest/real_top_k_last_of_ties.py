"""It prefers the last of equal values."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        values, places = x.flip(1).sort(dim=1, descending=True, stable=True)
        return values[:, :12].contiguous(), x.shape[1] - 1 - places[:, :12]
