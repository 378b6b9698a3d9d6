"""A softmax under a mask of zeros, which is added to the scores."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, scores, bias):
        return (scores + bias).softmax(dim=1)


def get_inputs():
    return [torch.randn(32, 40), torch.zeros(32, 40)]


def get_init_inputs():
    return []
