"""Clears one value past its output, in the allocator's padding."""

import ctypes

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        y = torch.relu(x)
        ctypes.memset(y.data_ptr() + y.nbytes, 0, 4)
        return y
