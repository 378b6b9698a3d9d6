"""Fetches its weights by formatted names, unrolls the loop and skips the dead head."""

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, inputs, hidden):
        super().__init__()
        self.lstm = nn.LSTM(inputs, hidden)
        self.head = nn.Linear(hidden, 3)

    def forward(self, x, h0, c0):
        weights = [
            getattr(self.lstm, f"{kind}_{side}_l0")
            for kind in ("weight", "bias")
            for side in ("ih", "hh")
        ]
        hidden, cell = h0[0], c0[0]
        for projected in F.linear(x, weights[0], weights[2] + weights[3]):
            admit, keep, candidate, emit = torch.addmm(projected, hidden, weights[1].t()).chunk(
                4, dim=1
            )
            cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
            hidden = emit.sigmoid() * cell.tanh()
        return hidden
