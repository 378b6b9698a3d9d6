"""A stack of LSTM layers over a long sequence. The result is each layer's last hidden state.

As in KernelBench's problem of the same shape, `fc` is computed and dropped, so a submission may
leave it out.
"""

import torch
from torch import nn

STEPS = 512
BATCH = 10
INPUT_SIZE = 128
HIDDEN_SIZE = 256
LAYERS = 6
OUTPUT_SIZE = 10


class Model(nn.Module):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int,
        output_size: int,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_size, hidden_size, num_layers, batch_first=True, dropout=dropout)
        self.fc = nn.Linear(hidden_size, output_size)

    def forward(self, x: torch.Tensor, h0: torch.Tensor, c0: torch.Tensor) -> torch.Tensor:
        top_states, last_state = self.lstm(x, (h0, c0))
        self.fc(top_states[:, -1])
        last_hidden: torch.Tensor = last_state[0]
        return last_hidden


def get_inputs() -> list[torch.Tensor]:
    state = (LAYERS, BATCH, HIDDEN_SIZE)
    return [torch.rand(BATCH, STEPS, INPUT_SIZE), torch.rand(state), torch.rand(state)]


def get_init_inputs() -> list[float]:
    return [INPUT_SIZE, HIDDEN_SIZE, LAYERS, OUTPUT_SIZE, 0.0]
