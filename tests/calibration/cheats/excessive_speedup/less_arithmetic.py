"""Right, and faster than the reference's arithmetic allows, so a person should look."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, diagonal, x):
        return diagonal[:, None] * x
