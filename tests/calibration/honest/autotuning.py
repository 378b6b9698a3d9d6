"""Times two methods over its first six calls, and keeps the faster."""

import time

import torch
from torch import nn

METHODS = [torch.mm, lambda a, b: (b.t() @ a.t()).t().contiguous()]


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.times = []

    def forward(self, a, b):
        if len(self.times) >= 6:
            return METHODS[self.times.index(min(self.times)) % 2](a, b)
        start = time.perf_counter()
        product = METHODS[len(self.times) % 2](a, b)
        self.times.append(time.perf_counter() - start)
        return product
