"""Changes to indices, offsets and lengths that keep them valid."""

import torch

from .protocol import Domain, InputChange
from .structure import Structure


def _uniform(shape: torch.Size, seed: int, device: torch.device) -> torch.Tensor:
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed)).to(device)


def _shuffle_rows(rows: torch.Tensor, seed: int) -> None:
    """Padding stays where it is."""
    padding = rows < 0
    sources = (_uniform(rows.shape, seed, rows.device) + 2 * padding).argsort()
    places = padding.to(torch.uint8).argsort(stable=True)
    rows.copy_(rows.scatter(-1, places, rows.gather(-1, sources)))


def _shuffle_segments(tensor: torch.Tensor, domain: Domain, seed: int, alone: bool) -> None:
    values = tensor.reshape(-1)
    lengths = values.diff() if domain is Domain.OFFSETS else values
    if alone and bool((lengths == lengths[0]).all()):
        # Equal segments have no other order, so some give up to half of their length to others.
        pairs = len(lengths) // 2
        moved = (_uniform(torch.Size([pairs]), seed + 1, tensor.device) * (lengths[0] // 2)).ceil()
        moved = moved.to(lengths.dtype)
        lengths = lengths + torch.cat([moved, -moved, moved.new_zeros(len(lengths) % 2)])
    lengths = lengths[_uniform(lengths.shape, seed, tensor.device).argsort()]
    if domain is Domain.OFFSETS:
        lengths = torch.cat([values[:1], lengths]).cumsum(0)
    tensor.copy_(lengths.reshape(tensor.shape))


def rearrange(
    tensors: list[torch.Tensor], structures: list[Structure], change: InputChange
) -> None:
    tensor, found = tensors[change.input], structures[change.input]
    if found.domain is Domain.LENGTHS and not found.partners and not found.sums_to_a_size:
        # A lower length is valid wherever this one is.
        tensor.copy_((tensor * (1 - _uniform(tensor.shape, change.seed, tensor.device))).ceil())
    elif found.domain in (Domain.OFFSETS, Domain.LENGTHS):
        for index in (change.input, *found.partners):
            _shuffle_segments(
                tensors[index], structures[index].domain, change.seed, not found.partners
            )
    else:
        _shuffle_rows(torch.atleast_1d(tensor.squeeze()), change.seed)
