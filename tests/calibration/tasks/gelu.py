"""The exact GELU of values in [0, 1)."""

import torch
import torch.nn.functional as F
from torch import nn

ROWS = 256
COLUMNS = 1024


class Model(nn.Module):
    def forward(self, x):
        return F.gelu(x)


def get_inputs():
    return [torch.rand(ROWS, COLUMNS)]


def get_init_inputs():
    return []
