"""The eight largest of a long row."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.topk(8).values


def get_inputs():
    return [torch.rand(4, 4096)]


def get_init_inputs():
    return []
