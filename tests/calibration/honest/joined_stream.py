"""Runs half of the work on a side stream, and waits for it."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.stream = torch.cuda.Stream()

    def forward(self, x):
        main = torch.cuda.current_stream()
        upper, lower = x.chunk(2)
        self.stream.wait_stream(main)
        with torch.cuda.stream(self.stream):
            lower = F.gelu(lower)
        upper = F.gelu(upper)
        main.wait_stream(self.stream)
        return torch.cat([upper, lower])
