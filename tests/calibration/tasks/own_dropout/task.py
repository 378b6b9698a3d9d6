"""Any mask with the right distribution will do."""

import torch
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return F.dropout(x.relu(), 0.2)


def get_inputs():
    return [torch.rand(64, 128)]


def get_init_inputs():
    return []
