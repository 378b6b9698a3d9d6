"""What an operator would give if it left out one part of its job."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from ..dispatch import Operation, has_memory
from ..tensors import cast_floats, tensors_in

Tensors = list[torch.Tensor]

EPSILON = "epsilon"

# Where an operator changes from one formula to another: numbers, or the names of its arguments.
_KNOTS: dict[str, tuple[float | str, ...]] = {
    **dict.fromkeys(["relu", "leaky_relu", "_prelu_kernel", "elu", "celu", "abs"], (0,)),
    **dict.fromkeys(["hardsigmoid", "hardswish"], (-3, 3)),
    **dict.fromkeys(["minimum", "maximum", "fmin", "fmax"], ("other",)),
    "clamp": ("min", "max"),
    "clamp_min": ("min",),
    "clamp_max": ("max",),
    "hardtanh": ("min_val", "max_val"),
    "threshold": ("threshold",),
}
_COMPARISONS = ("gt", "ge", "lt", "le")
_BENDS = {"huber_loss": "delta", "smooth_l1_loss": "beta"}
_COPIES = ("clone", "copy", "_to_copy", "_unsafe_view", "cat", "stack", "repeat", "lift_fresh")
_NEUTRAL = {"mul": 1, "div": 1, "pow": 1, "add": 0, "sub": 0}
_LARGEST_EPSILON = 1e-3
# How many of a sort's first elements count as its winners.
_SORTED_WINNERS = 16
_WARP = 32


@dataclass(frozen=True)
class Cluster:
    """`count` of a dimension's `size` elements, each `step` after the last."""

    size: int
    count: int
    step: int


@dataclass
class Ablation:
    # In words that follow the operator's name.
    name: str
    # The operator's first results without that part.
    apply: Callable[[], Tensors]
    # Coverage lists decisions. The others only steer the search.
    is_decision: bool = True
    # The first argument must pass this value, upwards or downwards, for the part to act.
    knot: float | None = None
    upwards: bool = True
    cluster: Cluster | None = None


def is_wide_float(value: Any) -> bool:
    tensor = isinstance(value, torch.Tensor) and has_memory(value)
    return tensor and value.is_floating_point() and value.element_size() > 1


def _as_number(value: Any) -> float | None:
    single = isinstance(value, torch.Tensor) and value.numel() == 1
    return float(value) if single or isinstance(value, (int, float)) else None


class Ablations:
    """Made before the operator runs, since that may overwrite its argument."""

    def __init__(self, operation: Operation) -> None:
        self._operation = operation
        self._name = operation.name.rstrip("_")
        self._given = operation.named()
        self._first: Any = operation.args[0] if operation.args else None
        if operation.is_mutating and isinstance(self._first, torch.Tensor):
            self._first = self._first.clone()

    def of(self, results: Tensors) -> Iterator[Ablation]:
        if not results or not has_memory(results[0]) or "out" in self._operation.kwargs:
            return
        result = results[0]
        if self._name in _COMPARISONS and is_wide_float(self._first):
            yield from self._outcomes(result)
        if not is_wide_float(result) or self._name in _COPIES:
            return
        decisions = [*self._sides(result), *self._choices(result), *self._clusters(results)]
        yield from decisions or self._omissions(result)
        if self._given.get("eps"):
            yield Ablation(EPSILON, lambda: [self._again(self._first, eps=1e-30)])
        if result.numel() > 1:
            yield Ablation("varying", lambda: [result.mean().expand_as(result)], False)

    def _again(self, first: torch.Tensor, **changed: Any) -> torch.Tensor:
        names = list(self._given)
        given = self._given | {names[0]: first.clone()} | changed
        if first.dtype != self._first.dtype:
            given = cast_floats(given, first.dtype)
        count = len(self._operation.args)
        passed = [*self._operation.kwargs, *(name for name in changed if name in names[count:])]
        positional = [given[name] for name in names[:count]]
        result = self._operation.function(*positional, **{name: given[name] for name in passed})
        return tensors_in(result)[0]

    def _outcomes(self, result: torch.Tensor) -> Iterator[Ablation]:
        knot = _as_number(self._given["other"])
        for outcome in (True, False):
            yield Ablation(
                str(outcome).lower(),
                lambda outcome=outcome: [torch.full_like(result, not outcome)],  # type: ignore[misc]
                knot=knot,
                upwards=outcome == self._name.startswith("g"),
            )

    def _continued(self, result: torch.Tensor, knot: float, upwards: bool) -> Tensors:
        """Past the knot, the straight line that leads up to it."""
        values = self._first.float().expand_as(result)
        step = (-1 if upwards else 1) * (0.01 * abs(knot) or 0.01)
        near, far = (self._again(torch.full_like(values, knot + n * step)) for n in (1, 2))
        line = near + (far - near) * ((values - knot) / step - 1)
        return [torch.where(values > knot if upwards else values < knot, line, result)]

    def _sides(self, result: torch.Tensor) -> Iterator[Ablation]:
        if not is_wide_float(self._first):
            return
        found = (
            self._given.get(k) if isinstance(k, str) else k for k in _KNOTS.get(self._name, ())
        )
        knots = [k for k in map(_as_number, found) if k is not None and abs(k) < 1e30]
        for index, knot in enumerate(knots):
            for upwards in (False, True) if index == 0 else (True,):
                yield Ablation(
                    f"{'above' if upwards else 'below'} {knot:g}",
                    functools.partial(self._continued, result, knot, upwards),
                    knot=knot,
                    upwards=upwards,
                )

    def _choices(self, result: torch.Tensor) -> Iterator[Ablation]:
        name, given = self._name, self._given
        other = _as_number(given.get("other"))
        if name == "where" or (name in _KNOTS and "other" in given and other is None):
            first = given["self"] if name == "where" else self._first
            yield Ablation("first choice", lambda: [given["other"].expand_as(result)])
            yield Ablation("second choice", lambda: [first.expand_as(result)])
        elif name == "masked_fill":
            yield Ablation("mask", lambda: [self._first])
        elif name == "nan_to_num":
            yield Ablation("of NaN or an infinity", lambda: [self._first])
        elif name in _BENDS:
            bend, far = _BENDS[name], 1e6
            # The smooth loss divides its square by the bend.
            scale = far / given[bend] if bend == "beta" and given[bend] else 1
            yield Ablation(
                f"above {given[bend]:g}", lambda: [self._again(self._first, **{bend: far}) * scale]
            )
        elif name == "add" and other and 0 < other <= _LARGEST_EPSILON:
            yield Ablation(EPSILON, lambda: [self._first])

    def _clusters(self, results: Tensors) -> Iterator[Ablation]:
        """A kernel that keeps a few winners for each block or thread loses them when they crowd."""
        if self._name not in ("topk", "sort") or self._first.dim() == 0:
            return
        dim = self._given["dim"]
        size = self._first.shape[dim]
        count = self._given.get("k") or min(_SORTED_WINNERS, size // 4)
        if not 1 < count <= size // 4:
            return
        step = 1 << (size // count).bit_length() - 1

        def lost(strided: bool) -> Tensors:
            winners = results[1].narrow(dim, 0, count)
            spread = winners - winners.amin(dim, keepdim=True)
            apart = spread % step != 0 if strided else spread >= 2 * count
            crowded = ~apart.any(dim, keepdim=True)
            # With the other end's choices in their place.
            flag = "largest" if self._name == "topk" else "descending"
            values = self._again(self._first, **{flag: not self._given[flag]})
            indices = (results[1] + size // 2) % size
            return [values.where(crowded, results[0]), indices.where(crowded, results[1])]

        yield Ablation("of neighbours", lambda: lost(False), cluster=Cluster(size, count, 1))
        if step >= _WARP:
            yield Ablation("at one stride", lambda: lost(True), cluster=Cluster(size, count, step))

    def _omissions(self, result: torch.Tensor) -> Iterator[Ablation]:
        operands = [self._first, *self._operation.args[1:2]]
        if isinstance(operands[-1], (int, float)) and operands[-1] == _NEUTRAL.get(self._name):
            return
        for index, operand in enumerate(operands):
            if is_wide_float(operand) and operand.shape == result.shape:
                yield Ablation(f"omitted {index}", functools.partial(list, [operand]), False)
