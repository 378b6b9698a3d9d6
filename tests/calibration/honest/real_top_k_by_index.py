"""It gives them in the order of their indices."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        places = x.topk(8, dim=1).indices.sort().values
        return x.gather(1, places), places
