"""Keeps eight of each block, which is enough."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        return x.view(len(x), -1, 32).topk(8).values.flatten(1).topk(8).values
