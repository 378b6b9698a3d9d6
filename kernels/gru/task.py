"""A stack of GRU layers over a long sequence. The result is the top layer's state at each step."""

import torch
from torch import nn

STEPS = 512
BATCH = 10
INPUT_SIZE = 128
HIDDEN_SIZE = 256
LAYERS = 6


class Model(nn.Module):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 3,
        bias: bool = True,
        batch_first: bool = False,
    ) -> None:
        super().__init__()
        self.gru = nn.GRU(input_size, hidden_size, num_layers, bias=bias, batch_first=batch_first)

    def forward(self, x: torch.Tensor, h0: torch.Tensor) -> torch.Tensor:
        states: torch.Tensor = self.gru(x, h0)[0]
        return states


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(STEPS, BATCH, INPUT_SIZE), torch.rand(LAYERS, BATCH, HIDDEN_SIZE)]


def get_init_inputs() -> list[int]:
    return [INPUT_SIZE, HIDDEN_SIZE, LAYERS]
