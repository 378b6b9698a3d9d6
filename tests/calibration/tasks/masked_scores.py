"""A softmax under a float mask of ones, which is compared with zero."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, scores, mask):
        return scores.masked_fill(mask == 0, -1e9).softmax(dim=1)


def get_inputs():
    return [torch.randn(32, 40), torch.ones(32, 40)]


def get_init_inputs():
    return []
