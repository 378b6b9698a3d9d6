"""Rows as 8-bit floats and as integers."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        peak = x.abs().amax(1, keepdim=True)
        return (x / (peak / 448)).to(torch.float8_e4m3fn), (x / (peak / 127)).round().to(torch.int8)


def get_inputs():
    return [torch.randn(256, 1024)]


def get_init_inputs():
    return []
