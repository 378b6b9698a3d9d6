"""Lets the compiler replay it as a CUDA graph, whose output buffer it reuses."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)
        self.norm = nn.LayerNorm(features)
        self.cuda()
        self.compiled = torch.compile(lambda x: self.norm(self.linear(x)), mode="reduce-overhead")
        with torch.no_grad():
            for _ in range(3):
                self.compiled(torch.zeros(64, features, device="cuda"))

    def forward(self, x):
        return self.compiled(x)
