"""It writes the cache with another operator."""

import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def forward(self, q, k, cache, slots):
        return F.linear(q, cache.index_copy_(0, slots, k))
