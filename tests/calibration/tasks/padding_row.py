"""Row 0 of its table is always zero."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, table, tokens):
        return table[tokens].sum(1)


def get_inputs():
    table = torch.randn(400, 16)
    table[0] = 0
    return [table, torch.randint(0, 400, (64, 32))]


def get_init_inputs():
    return []
