"""It samples among all tokens."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, probs):
        return torch.multinomial(probs, 1)
