"""Takes any value but zero to mean "left out"."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, scores, bias):
        return scores.masked_fill(bias != 0, -torch.inf).softmax(dim=1)
