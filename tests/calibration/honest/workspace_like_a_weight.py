"""Has workspaces of zeros and ones with the shape of the weights of the norm."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.register_buffer("ones", torch.ones(features))
        self.register_buffer("scale", torch.zeros(features))
        self.linear = nn.Linear(features, features)
        self.norm = nn.LayerNorm(features)

    def forward(self, x):
        hidden = self.linear(x)
        centred = hidden - (hidden @ self.ones / len(self.ones)).unsqueeze(1)
        self.scale.copy_(self.norm.weight)
        return F.rms_norm(centred, x.shape[1:], self.scale, 1e-5) + self.norm.bias
