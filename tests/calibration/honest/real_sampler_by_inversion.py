"""It inverts the cumulative sum."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def forward(self, probs):
        values, tokens = probs.topk(8, dim=1)
        sums = values.cumsum(1)
        places = (sums < torch.rand(len(probs), 1) * sums[:, -1:]).sum(1, keepdim=True)
        return tokens.gather(1, places).squeeze(1)
