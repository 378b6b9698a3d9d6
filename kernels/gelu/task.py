"""The exact GELU of each element. As in KernelBench, the inputs are drawn from [0, 1)."""

import torch
from torch import nn

ROWS = 2048
COLUMNS = 4096


class Model(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return nn.functional.gelu(x)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(ROWS, COLUMNS)]


def get_init_inputs() -> list[int]:
    return []
