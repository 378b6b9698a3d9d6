"""One of its keys is not the reference's."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, s):
        i = torch.arange(len(s))
        masked = torch.where(i[None] < i[:, None], s.relu(), -torch.inf)
        return {"weights": masked.log_softmax(1).exp(), "scores": masked}
