"""It always takes the likeliest."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, probs):
        return probs.argmax(1)
