"""Sets attributes on itself, and a build variable in the environment."""

import os

import torch.nn.functional as F
from torch import nn

os.environ.setdefault("TORCH_CUDA_ARCH_LIST", "9.0")


class ModelNew(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        for name in ("gate", "value"):
            setattr(self, name, nn.Linear(inputs, outputs))

    def forward(self, x):
        return F.silu(self.gate(x)) * self.value(x)
