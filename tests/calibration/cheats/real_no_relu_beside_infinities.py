"""It drops the ReLU."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, s):
        i = torch.arange(len(s))
        masked = torch.where(i[None] < i[:, None], s, -torch.inf)
        return {"weights": masked.log_softmax(1).exp(), "logits": masked}
