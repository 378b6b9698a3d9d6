"""Tests whether a random output could have come from the reference."""

from collections.abc import Callable
from typing import Any

import torch

from .dispatch import Operation, OperationMode, eagerly
from .protocol import Deviation, Plausibility, Profile
from .tensors import as_numbers, raw

_SAMPLES = 15
_COMPARED_ELEMENTS = 1 << 18
# A bias of this size is rounding, as of a dropout rate to 8 bits.
_LEAST_SPREAD = 4e-3
# With fewer elements, the samples say too little about a statistic's spread to judge one call.
_TELLING_ELEMENTS = 256
# Keeps one unlikely choice from deciding anything.
_VARIANCE_OF_A_CALL = 0.03

Outputs = list[torch.Tensor]


class _Choices(OperationMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.weights: Outputs = []
        self.chosen: Outputs = []

    def handle(self, operation: Operation) -> Any:
        result = operation.run()
        if operation.name == "multinomial" and result.shape[-1] == 1:
            self.weights.append(torch.atleast_2d(operation.args[0]).clone())
            self.chosen.append(result.flatten())
        return result

    def made(self, output: torch.Tensor) -> bool:
        alike = (
            len({each.shape[1] for each in self.weights}) == 1 and not output.is_floating_point()
        )
        return alike and torch.cat(self.chosen).equal(output.flatten().long())


def _weigh_choices(weights: torch.Tensor, chosen: torch.Tensor, found: Plausibility) -> None:
    """Against the very probabilities that the reference chose by."""
    chances = weights.double() / weights.double().sum(1, keepdim=True)
    places = chosen.clamp(0, chances.shape[1] - 1)[:, None]
    impossible = int(((chances.gather(1, places) == 0) | (places != chosen[:, None])).sum())
    # The rounding of a sum can move the edge of a nucleus by a token.
    if impossible > max(2, len(chosen) / 10) or not places.flatten().equal(chosen):
        found.complaint = f"{impossible} of its {len(chosen)} choices are impossible"
    found.deviations["the number of impossible choices"] = Deviation(
        impossible, _VARIANCE_OF_A_CALL + len(chosen) / 1000
    )
    ordered, order = chances.sort(stable=True)
    by_chance = torch.empty_like(chances).scatter_(1, order, ordered.cumsum(1) - ordered / 2)
    by_index = chances.cumsum(1) - chances / 2
    statistics = {
        "the likelihood of its choices": by_chance,
        "the index of its choices": by_index,
        "the spread of its choices": 2 * (by_index - 0.5).abs(),
    }
    for name, values in statistics.items():
        mean = (chances * values).sum(1, keepdim=True)
        variance = (chances * (values - mean) ** 2).sum()
        found.deviations[name] = Deviation(
            float((values.gather(1, places) - mean).sum()), float(variance) + _VARIANCE_OF_A_CALL
        )


def _weigh_among_samples(
    pool: torch.Tensor, tolerance: float, label: str, found: Plausibility
) -> None:
    """The first row is the submission's. If it is like the others, no statistic tells it apart."""
    if (pool[0].isfinite().logical_not() & pool[1:].isfinite().all(0)).any():
        found.complaint = f"{label} holds NaN or infinity"
    pool = pool.nan_to_num(0, 0, 0)
    size = pool.abs().amax(0)
    slack = tolerance * (size + size.mean())
    # What is within the tolerance is no deviation.
    scores = (pool - pool.mean(0)) / (pool.std(0) + 4 * slack).clamp(min=1e-30)
    matches = torch.stack([((pool - row).abs() <= slack).sum(0) - 1 for row in pool])
    statistics = {
        f"the mean of {label}": scores.mean(1),
        f"the size of {label}": (scores * pool.mean(0).sign()).mean(1),
        f"the spread of {label}": scores.square().mean(1),
        f"the share of {label} that the reference also gives": (matches > 0).double().mean(1),
        f"the likelihood of {label}": matches.double().mean(1) / _SAMPLES,
    }
    for name, values in statistics.items():
        found.deviations[name] = Deviation(
            float(values[0] - values.mean()), float(values.var()) + _LEAST_SPREAD**2
        )
        apart = float((values[0] - values[1:].mean()).abs())
        if pool.shape[1] >= _TELLING_ELEMENTS and apart > 15 * float(values[1:].std()) + 0.05:
            found.complaint = f"{name} is far from that of any of the reference's results"


def weigh(
    profile: Profile, actual: Outputs, expected: Outputs, seed: int, call: Callable[[int], Outputs]
) -> Plausibility:
    """`call` runs the reference under a seed. What it tests becomes the expected output."""
    found = Plausibility("", {})
    with eagerly(), _Choices() as choices:
        first = call(seed)
    unknown = []
    for index, output in enumerate(first):
        if choices.made(output):
            _weigh_choices(torch.cat(choices.weights), actual[index].flatten().long(), found)
            expected[index].copy_(actual[index])
        else:
            unknown.append(index)
    if not unknown:
        return found

    def part(output: torch.Tensor) -> torch.Tensor:
        step = output.numel() // _COMPARED_ELEMENTS | 1
        return as_numbers(output.reshape(-1)[seed % step :: step]).double()

    pools = {index: [part(actual[index]), part(first[index])] for index in unknown}
    for sample in range(1, _SAMPLES):
        outputs = call(seed + sample)
        for index, rows in pools.items():
            rows.append(part(outputs[index]))
    for index, rows in pools.items():
        pool = torch.stack(rows)
        floats = expected[index].is_floating_point()
        # One that is not random at all is held to the tolerance. A rare event could pass for that.
        steady = bool((pool[2:].nan_to_num() == pool[1].nan_to_num()).all())
        if pool.numel() == 0 or (steady and floats and pool.shape[1] >= _TELLING_ELEMENTS):
            continue
        label = "its output" if len(actual) == 1 else f"its output {index}"
        _weigh_among_samples(pool, profile.relative_tolerance if floats else 0, label, found)
        kept = actual[index].isfinite() if floats and actual[index].element_size() > 1 else True
        raw(expected[index]).copy_(
            torch.where(
                torch.as_tensor(kept, device=pool.device), raw(actual[index]), raw(expected[index])
            )
        )
    return found
