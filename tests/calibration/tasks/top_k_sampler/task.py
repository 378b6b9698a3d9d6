"""It samples among the 8 likeliest tokens."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, probs):
        kept = probs * (probs >= probs.topk(8, dim=1).values[:, -1:])
        return torch.multinomial(kept, 1).squeeze(1)


def get_inputs():
    return [torch.randn(4, 512).softmax(1)]


def get_init_inputs():
    return []
