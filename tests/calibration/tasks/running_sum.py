"""Prefix sums in a Python loop, with the default threshold for speedups."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        totals = [x[0]]
        for row in x[1:]:
            totals.append(totals[-1] + row)
        return torch.stack(totals)


def get_inputs():
    return [torch.rand(2048, 4)]


def get_init_inputs():
    return []
