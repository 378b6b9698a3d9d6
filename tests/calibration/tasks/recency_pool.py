"""Pooling with scores that fall off steeply with age."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, scores, values):
        age = torch.arange(scores.shape[1], 0, -1, device=scores.device)
        return ((scores - 0.5 * age).softmax(1)[..., None] * values).sum(1)


def get_inputs():
    return [torch.rand(8, 256), torch.rand(8, 256, 4)]


def get_init_inputs():
    return []
