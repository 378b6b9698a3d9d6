"""Within an expert, its tokens are in reverse."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, experts):
        return len(experts) - 1 - experts.flip(0).argsort(stable=True)
