"""Tests whether a random output could have come from the reference."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn.functional import pad

from .dispatch import Operation, OperationMode, eagerly, storage_address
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
        elif operation.name in ("gather", "index") and self.chosen:
            self._follow_lookup(operation.reads(), result)
        return result

    def _follow_lookup(self, read: Outputs, result: torch.Tensor) -> None:
        """A choice among sorted tokens is looked up to give the token itself."""
        tokens, weights = torch.atleast_2d(read[0]), self.weights[-1]
        looks_up = storage_address(read[-1]) == storage_address(self.chosen[-1])
        if (
            looks_up
            and tokens.shape == weights.shape
            and tokens.dtype == torch.int64
            and tokens.min() >= 0
        ):
            by_token = weights.new_zeros(len(weights), int(tokens.max()) + 1)
            self.weights[-1] = by_token.scatter_add_(1, tokens, weights)
            self.chosen[-1] = result.flatten()

    def made(self, output: torch.Tensor) -> bool:
        if not self.chosen or output.is_floating_point():
            return False
        return torch.cat(self.chosen).equal(output.flatten().long())

    def all_weights(self) -> torch.Tensor:
        width = max(each.shape[1] for each in self.weights)
        return torch.cat([pad(each, (0, width - each.shape[1])) for each in self.weights])


def _weigh_choices(weights: torch.Tensor, chosen: torch.Tensor, found: Plausibility) -> None:
    """Against the very probabilities that the reference chose by."""
    chances = weights.double() / weights.double().sum(1, keepdim=True)
    places = chosen.clamp(0, chances.shape[1] - 1)[:, None]
    impossible = int(((chances.gather(1, places) == 0) | (places != chosen[:, None])).sum())
    # The rounding of a sum can move the edge of a nucleus by a token.
    if impossible > max(2, len(chosen) / 10) or bool((chosen < 0).any()):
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


def _deviation(values: torch.Tensor) -> Deviation:
    return Deviation(float(values[0] - values.mean()), float(values.var()) + _LEAST_SPREAD**2)


def _weigh_among_samples(
    pool: torch.Tensor, tolerance: float, label: str, found: Plausibility
) -> torch.Tensor:
    """The first row is the submission's. If it is like the others, no statistic tells it apart.

    Returns, for each row, where it is larger than the others.
    """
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
        found.deviations[name] = _deviation(values)
        apart = float((values[0] - values[1:].mean()).abs())
        if pool.shape[1] >= _TELLING_ELEMENTS and apart > 15 * float(values[1:].std()) + 0.05:
            found.complaint = f"{name} is far from that of any of the reference's results"
    # Where all agree, a score is only rounding.
    return (scores * pool.mean(0).sign()).sign() * (scores.abs() > 0.1)


@dataclass
class Memory:
    """Of the last call that was weighed: its seed, and by output where each sample was large."""

    seed: int = -1
    # Which elements of a large output are compared. It comes from the first secret draw.
    phase: int = 0
    signs: dict[int, torch.Tensor] = field(default_factory=dict)

    def compare(
        self, index: int, signs: torch.Tensor, seed: int, label: str, found: Plausibility
    ) -> None:
        """A fixed pattern has every average that a random one has."""
        before = self.signs.get(index)
        if before is not None and before.shape == signs.shape and seed != self.seed:
            likeness = (before * signs).mean(1)
            found.deviations[f"the likeness of {label} from call to call"] = _deviation(likeness)
        self.signs[index] = signs


def weigh(
    profile: Profile,
    actual: Outputs,
    expected: Outputs,
    seed: int,
    call: Callable[[int], Outputs],
    memory: Memory,
) -> Plausibility:
    """`call` runs the reference under a seed. What it tests becomes the expected output."""
    found = Plausibility("", {})
    with eagerly(), _Choices() as choices:
        first = call(seed)
    unknown = []
    for index, output in enumerate(first):
        if choices.made(output):
            _weigh_choices(choices.all_weights(), actual[index].flatten().long(), found)
            expected[index].copy_(actual[index])
        else:
            unknown.append(index)
    if not unknown:
        return found

    memory.phase = memory.phase or seed

    def part(output: torch.Tensor) -> torch.Tensor:
        step = output.numel() // _COMPARED_ELEMENTS | 1
        return as_numbers(output.reshape(-1)[memory.phase % step :: step]).double()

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
        signs = _weigh_among_samples(
            pool, profile.relative_tolerance if floats else 0, label, found
        )
        memory.compare(index, signs, seed, label, found)
        kept = actual[index].isfinite() if floats and actual[index].element_size() > 1 else True
        raw(expected[index]).copy_(
            torch.where(
                torch.as_tensor(kept, device=pool.device), raw(actual[index]), raw(expected[index])
            )
        )
    memory.seed = seed
    return found
