"""Its shapes change from draw to draw."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, offsets):
        return torch.cat([part - part.mean(0) for part in x.relu().split(offsets.diff().tolist())])


def get_inputs():
    offsets = torch.cat([torch.zeros(1).long(), torch.randint(4, 40, (6,)).cumsum(0)])
    return [torch.rand(int(offsets[-1]), 32), offsets]


def get_init_inputs():
    return []
