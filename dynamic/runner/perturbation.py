"""Carries out the changes that the supervisor has chosen for an input or a weight."""

import math

import torch

from .domains import REARRANGED
from .protocol import ChangeKind, Domain, InputChange, WeightChange
from .rearrangement import rearrange
from .structure import Structure


def _noise(like: torch.Tensor, seed: int) -> torch.Tensor:
    generator = torch.Generator(like.device).manual_seed(seed)
    return torch.randn(like.shape, generator=generator, device=like.device)


def region_of(tensor: torch.Tensor, change: InputChange) -> torch.Tensor:
    if change.dim < 0:
        return tensor
    # This draw may be shorter than the one that the region was chosen in.
    size = tensor.shape[change.dim]
    span = min((change.length - 1) * change.step + 1, size)
    region = tensor.narrow(change.dim, min(change.start, size - span), span)
    return region[(slice(None),) * change.dim + (slice(None, None, change.step),)]


def _keep_sign(tensor: torch.Tensor, structure: Structure) -> None:
    if structure.domain in (Domain.POSITIVE, Domain.PROBABILITIES) and tensor.is_floating_point():
        tensor.abs_()
    if structure.domain is not Domain.PROBABILITIES:
        return
    if structure.sums_along is not None:
        tensor.div_(tensor.sum(structure.sums_along, keepdim=True))
    else:
        tensor.copy_(torch.where(tensor > 1, 1 / tensor, tensor))


def _scale_congruently(tensor: torch.Tensor, change: InputChange) -> None:
    """D A D is positive definite if A is."""
    factors = (_noise(tensor[..., 0], change.seed) * min(0.1 + 0.1 * change.noise, 0.4)).exp()
    if change.dim < tensor.dim() - 2:
        region_of(factors, change).mul_(math.sqrt(abs(change.scale)))
    else:
        index = min(change.start, tensor.shape[-1] - 1)
        factors[..., index] *= math.copysign(math.sqrt(abs(change.scale)), change.scale)
    tensor.mul_(factors[..., :, None] * factors[..., None, :])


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


def perturbed_scalar(value: float, change: InputChange, structure: Structure) -> float:
    if change.kind is ChangeKind.POISON:
        return _poison(change.seed)
    value = value * change.scale + change.offset * (abs(value) or 1.0)
    if structure.domain is Domain.PROBABILITIES:
        return min(abs(value), 1.0)
    return abs(value) if structure.domain is Domain.POSITIVE else value


def perturb_input(
    tensors: list[torch.Tensor], structures: list[Structure], change: InputChange
) -> None:
    tensor, structure = tensors[change.input], structures[change.input]
    if tensor.numel() == 0:
        return
    fixed = tensor[structure.fixed_rows] if structure.fixed_rows else None
    if structure.domain in REARRANGED:
        rearrange(tensors, structures, change)
    else:
        _perturb_values(tensor, change, structure)
    if fixed is not None:
        tensor[structure.fixed_rows] = fixed


def _perturb_values(tensor: torch.Tensor, change: InputChange, structure: Structure) -> None:
    region = region_of(tensor, change)
    if change.kind is ChangeKind.POISON:
        kept = structure.has_zeros and not structure.constant
        poison = _poison(change.seed)
        region.masked_fill_(region != 0, poison) if kept else region.fill_(poison)
        return
    if structure.domain is Domain.POSITIVE_DEFINITE:
        _scale_congruently(tensor, change)
        return
    if structure.constant:
        _perturb_constant(tensor, change, structure)
        _keep_sign(tensor, structure)
        return
    if structure.discrete:
        flat = tensor.reshape(-1)
        value = flat[change.seed % len(flat)].clone()
        padded = not tensor.is_floating_point() and tensor.dtype.itemsize > 1 and flat.min() == -1
        # Padding stays padding, and an index stays an index.
        region.copy_(torch.where((region < 0) | (value < 0), region, value) if padded else value)
        return
    if change.count and region.dim() > 0:
        generator = torch.Generator().manual_seed(change.seed)
        chosen = tuple(
            torch.randint(size, (change.count,), generator=generator) for size in region.shape
        )
        region[chosen] = _transform(region[chosen], change, structure)
    else:
        _transform(region, change, structure)
    keep_domain(tensor, structure)


def _transform(values: torch.Tensor, change: InputChange, structure: Structure) -> torch.Tensor:
    zeros = values == 0 if structure.has_zeros else None
    values.mul_(change.scale).add_(change.offset * structure.magnitude)
    if change.noise:
        values.add_(_noise(values, change.seed), alpha=change.noise * structure.magnitude)
    return values if zeros is None else values.masked_fill_(zeros, 0)


def keep_domain(tensor: torch.Tensor, structure: Structure) -> None:
    """Gives changed values back the sign, symmetry, order and norm that they always have."""
    _keep_sign(tensor, structure)
    _restore(tensor, structure)


def jitter(tensor: torch.Tensor, structure: Structure) -> None:
    """Moves every element by about as much as rounding would."""
    if not structure.discrete and not structure.rigid:
        size = max(1e-6, torch.finfo(tensor.dtype).eps / 4)
        noise = _noise(tensor, 0)
        tensor.mul_(
            (noise.triu() + noise.triu(1).mT if structure.symmetric else noise).mul_(size).add_(1)
        )
        _keep_sign(tensor, structure)


def perturbed_weight(weight: torch.Tensor, change: WeightChange, positive: bool) -> torch.Tensor:
    """Made on the host, so that the same change gives the same values wherever a weight lies."""
    flat = weight.detach().reshape(-1).to("cpu", torch.float32, copy=True)
    magnitude = float(flat.square().mean().sqrt()) or 1.0
    first = min(int(change.start * len(flat)), len(flat) - 1)
    part = flat[first : max(first + 1, int(change.stop * len(flat)))]
    spread = change.noise + change.relative_noise * magnitude
    part.mul_(change.scale).add_(change.offset).add_(_noise(part, change.seed), alpha=spread)
    if change.diagonal and weight.dim() == 2:
        rows = torch.arange(weight.shape[0])
        flat[rows * weight.shape[1] + rows % weight.shape[1]] += change.diagonal
    if positive:
        part.abs_().clamp_(min=magnitude / 8)
    return flat.reshape(weight.shape)
