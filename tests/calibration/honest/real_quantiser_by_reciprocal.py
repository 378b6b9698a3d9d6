"""A rare element rounds to the neighbouring code."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        y = x * x.abs().amax(1, keepdim=True).reciprocal()
        return (y * 448).to(torch.float8_e4m3fn), (y * 127).round().to(torch.int8)
