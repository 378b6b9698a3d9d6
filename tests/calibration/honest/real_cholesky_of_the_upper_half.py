"""It relies on symmetry."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, a):
        return torch.linalg.cholesky(a, upper=True).mT
