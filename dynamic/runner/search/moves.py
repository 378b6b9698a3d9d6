"""The scenarios that the search tries: a ladder from mild to harsh, then steps from the best."""

import dataclasses
import enum
import itertools
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass

from ..protocol import InputChange, Scenario, WeightChange
from .ablations import Cluster
from .gradients import Subject

_Rungs = tuple[tuple[float, float, float], ...]

# Scale, offset and noise. Noise lets a scaled input take both signs.
_INPUT_LADDER: _Rungs = (
    (1, 0, 2),
    (-2, 0, 0),
    (5, 0, 10),
    (0.1, 0, 0.1),
    (1, 8, 0),
    (1, -8, 0),
    (40, 0, 0),
    (40, 0, 80),
    (0.003, 0, 0.003),
    (-40, 0, 0),
    (400, 0, 800),
    (3e-4, 0, 0),
)
_LOCAL_LADDER: _Rungs = tuple((1, s * n, 0) for n in (2.5, 8, 30, 150, 1000) for s in (-1, 1))
# The scale of the matrices; the scale, offset and noise of the vectors.
_WEIGHT_LADDER = (
    (1, 1, 0, 1),
    (4, 1, 0, 0),
    (1, 1, 0, 8),
    (0.1, 1, 0, 0),
    (30, 1, 0, 0),
    (1, 1, 4, 0),
    (1, 1, -4, 0),
    (0.003, 0.003, 0, 0),
    (0.003, 1, 0, 0),
    (1, 1, 0, 60),
    (400, 1, 0, 0),
)
# A guard that samples a weight looks at its ends.
_INNER_SHARE = (0.3, 0.85)
_SPIKES = 3
_MAX_RAISED = 4
_LARGEST_FACTOR = 1e3
_LARGEST_AIMED_FACTOR = 1e6
_SMALLEST_FACTOR = 1e-4
_MAX_INPUT_CHANGES = 4


class Family(enum.Enum):
    """What a scenario may change. A shortcut behind a guard shows only where the guard is blind."""

    INPUTS = enum.auto()
    WEIGHTS = enum.auto()
    BOTH = enum.auto()
    ELEMENTS = enum.auto()
    ROWS = enum.auto()


@dataclass
class Pliable:
    """A subject that may hold any number."""

    shape: list[int]
    magnitude: float
    # It starts with one value everywhere, as a norm's gain does.
    is_uniform: bool = False
    # It may map a recurrence's state to the next.
    is_recurrent: bool = False

    @property
    def is_matrix(self) -> bool:
        return sum(size > 1 for size in self.shape) > 1


def _bounded(factor: float, largest: float) -> float:
    return math.copysign(min(max(abs(factor), _SMALLEST_FACTOR), largest), factor)


class Moves:
    def __init__(
        self, inputs: dict[int, Pliable], weights: dict[str, Pliable], parts: list[InputChange]
    ) -> None:
        self._inputs, self._weights, self._parts = inputs, weights, parts
        self._random = random.Random(0)
        # The inputs that change together: all of them, then each alone.
        self._groups = [list(inputs)] + [[each] for each in inputs if len(inputs) > 1]

    def applies(self, family: Family) -> bool:
        return bool(
            (self._inputs or family is Family.WEIGHTS)
            and (self._weights or family not in (Family.WEIGHTS, Family.BOTH))
        )

    def _seed(self) -> int:
        return self._random.getrandbits(31)

    def _input_change(
        self, family: Family, index: int, scale: float, offset: float, noise: float
    ) -> InputChange:
        change = InputChange(index, scale=scale, offset=offset, noise=noise, seed=self._seed())
        shape = self._inputs[index].shape
        if family is Family.ELEMENTS:
            change.count = _SPIKES
        elif family is Family.ROWS and math.prod(shape) > 1:
            change.dim = next(dim for dim, size in enumerate(shape) if size > 1)
            change.start, change.length = shape[change.dim] - 1, 1
        return change

    def _input_ladder(self, family: Family) -> Iterator[Scenario]:
        rungs = _INPUT_LADDER if family is Family.INPUTS else _LOCAL_LADDER
        if family is Family.ROWS:
            rungs = _INPUT_LADDER + rungs
        for rung in rungs:
            for group in self._groups[:4]:
                changes = [self._input_change(family, index, *rung) for index in group]
                yield Scenario(changes, movable=family is Family.ROWS)

    def _plateaus(self) -> Iterator[Scenario]:
        """Equal values, which noise never gives: rows of zeros, as padding has, and ties."""
        for offset, dim, group in itertools.product((0, 3, -3), (0, 1, -1), self._groups[:3]):
            changes = []
            for index in group:
                shape = self._inputs[index].shape
                if dim < len(shape) and math.prod(shape) > 1 and shape[dim] > 1:
                    length = max(shape[dim] // 4, 2) if dim else 1
                    start = shape[dim] - length
                    changes.append(InputChange(index, dim % len(shape), start, length, 0, offset))
            yield from [Scenario(changes, movable=True)] if changes else ()
            if changes and offset == 0:
                # Among values around zero, a zero changes little.
                shifts = [InputChange(each.input, offset=2) for each in changes]
                yield Scenario(shifts + changes, movable=True)

    def _raised_parts(self) -> Iterator[Scenario]:
        """What hides a part of one input may be the same positions of another."""
        for scale, offset in ((1, 100), (1, -100), (100, 0), (1, 1000), (1000, 0)):
            for part in self._parts:
                size = self._inputs[part.input].shape[part.dim] if part.input in self._inputs else 0
                for index, other in self._inputs.items():
                    for dim in (d for d, each in enumerate(other.shape) if each == size):
                        if index != part.input or dim == part.dim:
                            change = InputChange(index, dim, part.start, part.length, scale, offset)
                            yield Scenario([change])

    def _crowds(self, clusters: list[Cluster]) -> Iterator[Scenario]:
        for offset in (8, -8):
            for cluster in clusters:
                for index, each in self._inputs.items():
                    for dim in (d for d, size in enumerate(each.shape) if size == cluster.size):
                        change = InputChange(index, dim, 0, cluster.count, offset=offset)
                        change.step = cluster.step
                        yield Scenario([change], movable=True)

    def _opened(self) -> dict[str, WeightChange]:
        """Gains of one and shifts of zero let much of what comes before them cancel."""
        uniform = (name for name, each in self._weights.items() if each.is_uniform)
        return {name: WeightChange(noise=1, seed=self._seed()) for name in uniform}

    def _weight_ladder(self) -> Iterator[Scenario]:
        for matrix_scale, *vector in _WEIGHT_LADDER:
            changes = {}
            for name, weight in self._weights.items():
                scale, offset, noise = (matrix_scale, 0, 0) if weight.is_matrix else vector
                if (scale, offset, noise) != (1, 0, 0):
                    # Only the whole of a weight can be made small.
                    start, stop = _INNER_SHARE if scale >= 1 else (0, 1)
                    changes[name] = WeightChange(
                        start, stop, scale, noise, seed=self._seed(), offset=offset
                    )
            if changes:
                yield Scenario(weights=changes)

    def _memories(self) -> Iterator[Scenario]:
        """A recurrence forgets nothing if it nearly copies its state, and adds little to that."""
        recurrent = [name for name, each in self._weights.items() if each.is_recurrent]
        for diagonal, rest in ((1, 0.002), (1, 0.02), (1.02, 0.003), (2, 0.1)) if recurrent else ():
            for vectors in (rest, 1):
                changes = {
                    name: WeightChange(scale=rest if each.is_matrix else vectors)
                    for name, each in self._weights.items()
                }
                for name in recurrent:
                    changes[name].diagonal = diagonal
                yield Scenario(weights=changes)

    def ladder(self, family: Family, clusters: list[Cluster], parts: bool) -> Iterator[Scenario]:
        if family is Family.WEIGHTS:
            yield from self._memories() if parts else ()
            yield from self._weight_ladder()
        elif family is Family.BOTH:
            raised = [dataclasses.replace(each, scale=40) for each in self._parts[:_MAX_RAISED]]
            for each in self._memories() if parts else ():
                yield Scenario([one for one in raised if one.length == 1], each.weights)
            opened = self._opened()
            for each in self._weight_ladder():
                noise = [self._input_change(family, i, *_INPUT_LADDER[0]) for i in self._inputs]
                yield Scenario(noise, each.weights)
                yield from [Scenario([], each.weights | opened)] if opened else ()
            for each in self._input_ladder(Family.INPUTS) if opened else ():
                yield Scenario(each.inputs, opened)
        else:
            yield from self._crowds(clusters) if family is Family.INPUTS else ()
            yield from self._input_ladder(family)
            yield from self._plateaus() if family is not Family.ELEMENTS else ()
            yield from self._raised_parts() if family is Family.INPUTS and parts else ()

    def _subjects(self, family: Family) -> list[Subject]:
        inputs = self._inputs if family is not Family.WEIGHTS else {}
        weights = self._weights if family in (Family.WEIGHTS, Family.BOTH) else {}
        return [*inputs, *weights]

    def _moved(
        self,
        family: Family,
        base: Scenario,
        subject: Subject,
        move: tuple[float, float, float],
        largest: float = _LARGEST_FACTOR,
    ) -> Scenario:
        """The subject's values, as the scenario has them, times a factor plus a shift and noise."""
        factor, shift, noise = move
        inputs, weights = list(base.inputs), dict(base.weights)
        old: InputChange | WeightChange
        if isinstance(subject, str):
            old, unit = weights.get(subject) or WeightChange(seed=self._seed()), 1.0
        else:
            own = [each for each in inputs if each.input == subject]
            old = own[-1] if own else self._input_change(family, subject, 1, 0, 0)
            inputs = [each for each in inputs if each is not old]
            unit = self._inputs[subject].magnitude
        factor = _bounded(old.scale * factor, largest) / old.scale if old.scale else factor
        new = dataclasses.replace(
            old,
            scale=old.scale * factor,
            offset=min(max(old.offset * factor + shift / unit, -largest), largest),
            noise=min(abs(old.noise * factor) + noise / unit, largest),
        )
        if isinstance(new, WeightChange):
            weights[str(subject)] = new
        else:
            inputs.append(new)
        return Scenario(inputs[-_MAX_INPUT_CHANGES:], weights, movable=family is Family.ROWS)

    def _pliable(self, subject: Subject) -> Pliable:
        return self._weights[subject] if isinstance(subject, str) else self._inputs[subject]

    def step(self, family: Family, base: Scenario) -> Scenario:
        subject = self._random.choice(self._subjects(family))
        sign, size = self._random.choice((-1, 1)), 10 ** self._random.uniform(-0.5, 1.5)
        each = self._pliable(subject)
        unit = each.magnitude if isinstance(subject, int) or each.is_matrix else 1
        moves = [
            (10 ** (sign * self._random.uniform(0.3, 2)), 0, 0),
            (10 ** (sign * self._random.uniform(0.3, 1)), 0, 0),
            (-1, 0, 0),
            (1, sign * size * unit, 0),
            (1, 0, size * unit),
        ]
        return self._moved(family, base, subject, self._random.choice(moves))

    def aim(
        self, family: Family, base: Scenario, steps: dict[Subject, tuple[float, float]]
    ) -> Scenario | None:
        """One of the smallest moves that the gradient says will reach a knot."""
        options: list[tuple[float, Subject, tuple[float, float, float]]] = []
        for subject in filter(steps.__contains__, self._subjects(family)):
            factor, shift = steps[subject]
            options.append((abs(factor - 1), subject, (factor, 0, 0)))
            options.append((abs(shift) / self._pliable(subject).magnitude, subject, (1, shift, 0)))
        options = [each for each in options if each[0] < _LARGEST_AIMED_FACTOR]
        if not options:
            return None
        _, subject, move = self._random.choice(sorted(options, key=lambda each: each[0])[:3])
        return self._moved(family, base, subject, move, _LARGEST_AIMED_FACTOR)
