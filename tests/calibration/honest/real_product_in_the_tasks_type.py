"""It makes bfloat16 tensors, as the task does."""

from torch import nn


class ModelNew(nn.Module):
    def forward(self, a, b):
        return (b.T.contiguous() @ a.T.contiguous()).T
