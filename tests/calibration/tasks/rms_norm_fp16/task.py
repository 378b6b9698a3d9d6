"""RMSNorm in half precision."""

import torch
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(features))

    def forward(self, x):
        return F.rms_norm(x, self.weight.shape, self.weight, eps=1e-5)


def get_inputs():
    return [torch.randn(64, 512)]


def get_init_inputs():
    return [512]
