"""The largest score of each row, among the positions that are not padding. None is."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, scores, padding):
        return scores.masked_fill(padding, -1e4).amax(dim=1)


def get_inputs():
    return [torch.randn(64, 96), torch.zeros(64, 96, dtype=torch.bool)]


def get_init_inputs():
    return []
