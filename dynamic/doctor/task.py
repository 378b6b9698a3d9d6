"""The task on which `scrutineer doctor` tries a host."""

import torch


class Model(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return 2 * x


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(256)]


def get_init_inputs() -> list[int]:
    return []
