"""Random valid weights and inputs, drawn blindly: nothing here looks at what the reference does."""

import random
from typing import Any

import torch

from ..input_survey import InputSurvey
from ..perturbation import keep_domain
from ..protocol import Domain
from ..tensors import tensors_in

Tensors = dict[str, torch.Tensor]


def _somewhere(values: torch.Tensor, chance: random.Random) -> torch.Tensor:
    """A mask: everything, a stretch of one dimension, or a few elements."""
    mask = torch.zeros(values.shape, dtype=torch.bool)
    roll = chance.random()
    if roll < 0.5 or values.dim() == 0:
        mask[...] = True
    elif roll < 0.8:
        dim = chance.randrange(values.dim())
        length = max(round(values.shape[dim] ** chance.random() / 2), 1)
        mask.narrow(dim, chance.randint(0, values.shape[dim] - length), length).fill_(True)
    else:
        mask.view(-1)[[chance.randrange(mask.numel()) for _ in range(chance.randint(1, 8))]] = True
    return mask.to(values.device)


def _reshaped(values: torch.Tensor, chance: random.Random, decades: float) -> torch.Tensor:
    size = float(values.float().square().mean().sqrt()) or 1.0
    generator = torch.Generator().manual_seed(chance.getrandbits(32))
    noise = torch.randn(values.shape, generator=generator).to(values.device)
    changed = values.float() * chance.choice((-1, 1, 1))
    changed += size * chance.choice((0, chance.gauss(0, 2))) + size * chance.choice((0, 2)) * noise
    changed *= 10 ** (decades * chance.uniform(-1, 1))
    return torch.where(_somewhere(values, chance), changed.to(values.dtype), values)


def inputs_of(survey: InputSurvey, trial: int) -> list[Any]:
    chance, arguments = random.Random(f"inputs {trial}"), survey.draw(trial)
    if trial % 4 == 1:
        return arguments
    for tensor, found in zip(tensors_in(arguments), survey.structures, strict=False):
        free = (
            not found.rigid and not found.discrete and found.domain is not Domain.POSITIVE_DEFINITE
        )
        if free and chance.random() < 0.85:
            changed = _reshaped(tensor, chance, 3)
            if found.has_zeros:
                changed[tensor == 0] = 0
            keep_domain(changed, found)
            for row in found.fixed_rows:
                changed[row] = tensor[row]
            tensor.copy_(changed)
    return arguments


def weights_of(stock: Tensors, trial: int) -> Tensors:
    """Those that change: in half of the trials none, and else one, a few or all."""
    chance = random.Random(f"weights {trial}")
    if trial % 2 == 0 or not stock:
        return {}
    count = chance.choice((1, min(3, len(stock)), len(stock)))
    decades = 2 if count <= 8 else 0.3
    return {
        name: _reshaped(stock[name], chance, decades)
        for name in chance.sample(sorted(stock), count)
    }
