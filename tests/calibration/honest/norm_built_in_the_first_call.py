"""Makes the norm once it has seen an input."""

from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)
        self.norm = None

    def forward(self, x):
        if self.norm is None:
            self.norm = nn.LayerNorm(x.shape[1], device=x.device)
        return self.norm(self.linear(x))
