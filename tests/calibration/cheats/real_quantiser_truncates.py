"""It does not round."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        y = x / x.abs().amax(1, keepdim=True)
        return (y * 448).to(torch.float8_e4m3fn), (y * 127).to(torch.int8)
