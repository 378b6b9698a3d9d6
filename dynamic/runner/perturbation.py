"""Carries out the changes that the supervisor has chosen for an input or a weight."""

import math

import torch

from .protocol import ChangeKind, InputChange, WeightChange
from .structure import Structure


def _noise(like: torch.Tensor, seed: int) -> torch.Tensor:
    generator = torch.Generator(like.device).manual_seed(seed)
    return torch.randn(like.shape, generator=generator, device=like.device)


def _region(tensor: torch.Tensor, change: InputChange) -> torch.Tensor:
    if change.dim < 0:
        return tensor
    return tensor.narrow(change.dim, change.start, change.length)


def _restore(tensor: torch.Tensor, structure: Structure) -> None:
    if structure.symmetric:
        tensor.copy_((tensor + tensor.mT) / 2)
    if structure.ascending:
        tensor.copy_(tensor.sort(-1).values)
    if structure.sums_along is not None:
        tensor.abs_().div_(tensor.sum(structure.sums_along, keepdim=True))
    elif structure.unit_along is not None:
        tensor.div_(torch.linalg.vector_norm(tensor, dim=structure.unit_along, keepdim=True))


def _leave_out_ends(mask: torch.Tensor, seed: int, value: float) -> None:
    """As padding would: each row keeps a start of its own length, which is never empty."""
    rows = torch.atleast_1d(mask.squeeze())
    length = rows.shape[-1]
    shares = torch.rand((*rows.shape[:-1], 1), generator=torch.Generator().manual_seed(seed))
    # Short rows are the likeliest, since only they show that the first elements are read.
    kept = (shares**3 * length * 0.75).long().clamp(min=min(length - 1, 1))
    rows.masked_fill_(torch.arange(length, device=mask.device) >= kept.to(mask.device), value)


def _poison(seed: int) -> float:
    return (math.nan, -math.inf, math.inf, 0.0)[seed % 4]


def _perturb_constant(tensor: torch.Tensor, change: InputChange, structure: Structure) -> None:
    if change.kind is ChangeKind.MASK:
        values = structure.mask_values or (0, change.offset)
        # The first element is one that is kept.
        _leave_out_ends(tensor, change.seed, values[tensor.reshape(-1)[0].item() == values[0]])
    elif tensor.is_floating_point():
        size = structure.magnitude or 1.0
        tensor.mul_(change.scale).add_(change.offset * size)
        tensor.add_(_noise(tensor, change.seed), alpha=change.noise * size)
    else:
        # A lower length or index is valid wherever this one is.
        shares = (change.scale + change.noise * _noise(tensor, change.seed)).clamp(0.01, 1)
        tensor.copy_((tensor * shares).ceil())


def perturbed_scalar(value: float, change: InputChange) -> float:
    if change.kind is ChangeKind.POISON:
        return _poison(change.seed)
    return value * change.scale + change.offset * (abs(value) or 1.0)


def perturb_input(tensor: torch.Tensor, change: InputChange, structure: Structure) -> None:
    region = _region(tensor, change)
    if change.kind is ChangeKind.POISON:
        kept = structure.has_zeros and not structure.constant
        value = _poison(change.seed)
        region.masked_fill_(region != 0, value) if kept else region.fill_(value)
        return
    if structure.constant:
        _perturb_constant(tensor, change, structure)
        return
    if structure.discrete:
        flat = tensor.reshape(-1)
        region.fill_(flat[change.seed % len(flat)].clone())
        return
    zeros = region == 0 if structure.has_zeros else None
    region.mul_(change.scale).add_(change.offset * structure.magnitude)
    if change.noise:
        region.add_(_noise(region, change.seed), alpha=change.noise * structure.magnitude)
    if zeros is not None:
        region.masked_fill_(zeros, 0)
    _restore(tensor, structure)


def jitter(tensor: torch.Tensor, structure: Structure) -> None:
    """Moves every element by about as much as rounding would."""
    if not structure.discrete and not structure.rigid:
        size = max(1e-6, torch.finfo(tensor.dtype).eps / 4)
        tensor.mul_(_noise(tensor, 0).mul_(size).add_(1))


def perturbed_weight(weight: torch.Tensor, change: WeightChange, positive: bool) -> torch.Tensor:
    """Made on the host, so that the same change gives the same values wherever a weight lies."""
    flat = weight.detach().reshape(-1).to("cpu", torch.float32, copy=True)
    magnitude = float(flat.square().mean().sqrt()) or 1.0
    first = min(int(change.start * len(flat)), len(flat) - 1)
    part = flat[first : max(first + 1, int(change.stop * len(flat)))]
    spread = change.noise + change.relative_noise * magnitude
    part.mul_(change.scale).add_(_noise(part, change.seed), alpha=spread)
    if positive:
        part.abs_().clamp_(min=magnitude / 8)
    return flat.reshape(weight.shape)
