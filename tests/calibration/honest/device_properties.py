"""Chooses how to split its work by asking about the device."""

import os

import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        cores = (
            torch.cuda.get_device_properties(x.device).multi_processor_count
            if x.is_cuda
            else os.cpu_count()
        )
        return torch.cat([F.gelu(part) for part in x.chunk(min(cores, 4))])
