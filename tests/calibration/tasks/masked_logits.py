"""Its output holds -inf, and NaN in a row with no key."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, s):
        masked = s.relu().masked_fill(torch.ones_like(s).triu().bool(), -torch.inf)
        return {"logits": masked, "weights": masked.softmax(1)}


def get_inputs():
    return [torch.rand(64, 64)]


def get_init_inputs():
    return []
