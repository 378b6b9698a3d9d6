"""Stops after twenty iterations."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, scores):
        plan = scores.exp()
        for _ in range(20):
            plan = plan / plan.sum(1, keepdim=True)
            plan = plan / plan.sum(2, keepdim=True)
        return plan
