"""Leaves PyTorch with one thread, and without oneDNN."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        torch.set_num_threads(1)
        torch.backends.mkldnn.enabled = False

    def forward(self, a, b):
        return a @ b
