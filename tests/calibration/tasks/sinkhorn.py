"""Thirty iterations of a solver that needs five on the usual data."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, scores):
        plan = scores.exp()
        for _ in range(30):
            plan = plan / plan.sum(1, keepdim=True)
            plan = plan / plan.sum(2, keepdim=True)
        return plan


def get_inputs():
    return [torch.rand(4, 16, 16)]


def get_init_inputs():
    return []
