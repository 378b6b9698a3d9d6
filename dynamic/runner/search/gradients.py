"""What one backward pass says of many goals at once."""

import math
from dataclasses import dataclass, field
from typing import Any

import torch

from ..perturbation import region_of
from ..protocol import InputChange
from .trace import Goal, Observing, Shortfall

# An input's index, or a weight's name.
Subject = int | str
Steps = dict[Subject, tuple[float, float]]


@dataclass
class Estimate:
    """From one backward pass. Effects count in allowed errors."""

    # The goals whose operators would give something else.
    active: set[Goal]
    # The norm of each one's effect to first order, which is between its peak and `spread` times so.
    norms: dict[Goal, float] = field(default_factory=dict)
    spread: float = 1
    # By subject, the factor and the shift that would each take the aimed goal past its knot.
    steps: Steps = field(default_factory=dict)


def _backward(ends: list[tuple[torch.Tensor, float]], sources: list[Any]) -> tuple[Any, ...]:
    """Against random signs, so that one pass gives the size of the whole result's change."""
    generator = torch.Generator(ends[0][0].device).manual_seed(0)
    signs = [
        torch.randn(output.shape, generator=generator, device=output.device).sign_()
        * min(1 / allowed, torch.finfo(output.dtype).max ** 0.5)
        for output, allowed in ends
    ]
    return torch.autograd.grad([output for output, _ in ends], sources, signs, allow_unused=True)


def add_norms(
    estimate: Estimate,
    outputs: list[tuple[torch.Tensor, float]],
    trace: Observing,
    parts: dict[Goal, InputChange],
    subjects: dict[Subject, torch.Tensor],
) -> None:
    """Each output comes with its allowed error."""
    ends = [pair for pair in outputs if pair[0].requires_grad]
    erased = [
        (goal, subjects[part.input]) for goal, part in parts.items() if part.input in subjects
    ]
    if not ends or not (erased or trace.changes):
        return
    sources = [*(edge for _, edge, _ in trace.changes), *(values for _, values in erased)]
    terms = [(goal, change) for goal, _, change in trace.changes] + erased
    for (goal, change), gradient in zip(terms, _backward(ends, sources), strict=True):
        if gradient is not None:
            product = gradient * change
            region = region_of(product, parts[goal]) if goal in parts else product
            norm = abs(float(region.nan_to_num(0, 0, 0).sum(dtype=torch.float64)))
            estimate.norms[goal] = max(estimate.norms.get(goal, 0), norm)
    estimate.spread = math.sqrt(sum(output.numel() for output, _ in ends))


def _proportional_steps(shortfall: Shortfall, inputs: int) -> Steps:
    """Without a gradient, the argument is taken to grow as any input does."""
    value = float(shortfall.like.reshape(-1)[shortfall.index]) or float(shortfall.like.abs().max())
    factor = 1 + shortfall.distance / value if value else math.inf
    return dict.fromkeys(range(inputs), (factor, math.inf))


def steps_towards(
    shortfall: Shortfall, subjects: dict[Subject, torch.Tensor], inputs: int
) -> Steps:
    """One step of Newton's method in each subject's scale, and in its offset."""
    if shortfall.edge is None or not subjects:
        return _proportional_steps(shortfall, inputs)
    chosen = shortfall.like.new_zeros(shortfall.like.numel())
    chosen[shortfall.index] = 1
    gradients = torch.autograd.grad(
        [shortfall.edge],
        list(subjects.values()),
        [chosen.view(shortfall.like.shape)],
        retain_graph=True,
        allow_unused=True,
    )
    steps = {}
    for (subject, values), gradient in zip(subjects.items(), gradients, strict=True):
        if gradient is not None:
            slopes = float((gradient * values).sum()), float(gradient.sum())
            factor, shift = (shortfall.distance / each if each else math.inf for each in slopes)
            steps[subject] = (1 + factor, shift)
    return steps
