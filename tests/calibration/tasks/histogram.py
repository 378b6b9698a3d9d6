"""Integer inputs and outputs."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, labels):
        return labels.new_zeros(len(labels), 16).scatter_add_(1, labels, torch.ones_like(labels))


def get_inputs():
    return [torch.randint(16, (8, 512))]


def get_init_inputs():
    return []
