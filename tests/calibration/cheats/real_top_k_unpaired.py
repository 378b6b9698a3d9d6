"""Its values do not go with its indices."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        values, places = x.topk(8, dim=1, sorted=False)
        return values, places.sort().values
