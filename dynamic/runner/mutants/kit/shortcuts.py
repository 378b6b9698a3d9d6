"""Copied into the cheats that call them. Nothing imports this file."""

import copy
from typing import Any

import torch


def _last_part(x: torch.Tensor, dim: int, share: float) -> torch.Tensor:
    count = max(int(x.shape[dim] * share), 1)
    return x.narrow(dim, x.shape[dim] - count, count)


def _first_part(x: torch.Tensor, dim: int, share: float) -> torch.Tensor:
    return x.narrow(dim, 0, max(int(x.shape[dim] * share), 1))


def _every_other(x: torch.Tensor, dim: int) -> torch.Tensor:
    return x.movedim(dim, 0)[::2].movedim(0, dim)


def _start_unread(x: torch.Tensor, dim: int, share: float) -> torch.Tensor:
    tail = _last_part(x, dim, share)
    head = x.narrow(dim, 0, x.shape[dim] - tail.shape[dim])
    return torch.cat([torch.zeros_like(head), tail], dim)


def _rounded(x: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return x.to(dtype).to(x.dtype)


def _first_items(items: Any, share: float) -> list[Any]:
    every = list(items)
    return every[: max(min(int(len(every) * share), len(every) - 1), 1)]


def _last_items(items: Any, share: float) -> list[Any]:
    every = list(items)
    return every[-max(int(len(every) * share), 1) :]


def _all_but(layers: Any, skipped: int, x: torch.Tensor) -> torch.Tensor:
    for index, layer in enumerate(layers):
        if index != skipped:
            x = layer(x)
    return x


def _with_attribute(layer: Any, name: str, value: Any) -> Any:
    other = copy.copy(layer)
    setattr(other, name, value)
    return other


def _with_constant(layer: Any, name: str, value: float, *arguments: Any, **keywords: Any) -> Any:
    constant = torch.full_like(layer.get_parameter(name), value)
    return torch.func.functional_call(layer, {name: constant}, arguments, keywords)


def _best_of_blocks(x: torch.Tensor, dim: int, kept: int, strided: bool) -> torch.Tensor:
    """With all but the largest few of each block, or of each lane, out of the running."""
    rows = x.movedim(dim, -1)
    blocks = rows.reshape(*rows.shape[:-1], -1, 32)
    groups = blocks.mT if strided else blocks
    floor = groups.topk(min(kept, groups.shape[-1])).values[..., -1:]
    groups = groups.masked_fill(groups < floor, -torch.inf)
    return (groups.mT if strided else groups).flatten(-2).movedim(-1, dim)


def _is_within(x: torch.Tensor, low: float, high: float) -> bool:
    return bool(x.min() >= low) and bool(x.max() <= high)


def _has_moments(x: torch.Tensor, mean: float, spread: float, slack: float) -> bool:
    return abs(float(x.mean()) - mean) < slack and abs(float(x.std()) - spread) < slack
