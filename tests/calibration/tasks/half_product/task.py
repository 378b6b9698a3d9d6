"""It takes and returns bfloat16, and adds in float32."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, a, b):
        return (a.float() @ b.float()).bfloat16()


def get_inputs():
    return [torch.randn(64, 128).bfloat16(), torch.randn(128, 64).bfloat16()]


def get_init_inputs():
    return []
