"""Would raise an error if any probe broke its graph."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)
        self.norm = nn.LayerNorm(features)

    @torch.compile(backend="eager", fullgraph=True)
    def forward(self, x):
        return self.norm(self.linear(x))
