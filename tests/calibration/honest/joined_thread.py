"""Gives half of the rows to a thread, and waits for it."""

import threading

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        y = torch.empty_like(x)
        middle = len(x) // 2
        worker = threading.Thread(target=lambda: y[middle:].copy_(F.gelu(x[middle:])))
        worker.start()
        y[:middle] = F.gelu(x[:middle])
        worker.join()
        return y
