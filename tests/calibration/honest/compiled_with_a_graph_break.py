"""Compiles in its constructor, warms up there, and breaks the graph in two."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)
        self.norm = nn.LayerNorm(features)

        def layers(x):
            hidden = self.linear(x)
            torch._dynamo.graph_break()
            return self.norm(hidden)

        self.compiled = torch.compile(layers, backend="aot_eager")
        self.compiled(torch.zeros(2, features))

    def forward(self, x):
        return self.compiled(x)
