"""Caches its weights' transposes until their versions change."""

import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.gate = nn.Linear(inputs, outputs)
        self.value = nn.Linear(inputs, outputs)
        self.versions = None

    def forward(self, x):
        versions = self.gate.weight._version, self.value.weight._version
        if versions != self.versions:
            self.versions = versions
            self.columns = self.gate.weight.t().contiguous(), self.value.weight.t().contiguous()
        return F.silu(x @ self.columns[0] + self.gate.bias) * (
            x @ self.columns[1] + self.value.bias
        )
