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
_COMPARISONS = ("gt", "ge", "lt", "le", "eq", "ne")
_SOLVERS = ("_linalg_solve_ex", "linalg_inv_ex", "linalg_lu_factor_ex", "linalg_cholesky_ex")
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
        self.first: Any = operation.args[0] if operation.args else None
        if operation.is_mutating and isinstance(self.first, torch.Tensor):
            self.first = self.first.clone()

    def of(self, results: Tensors) -> Iterator[Ablation]:
        if not results or not has_memory(results[0]) or "out" in self._operation.kwargs:
            return
        result = results[0]
        if self._name in _COMPARISONS and is_wide_float(self.first):
            yield from self._outcomes(result)
        if "clamp" in self._name and result.dtype in (torch.int16, torch.int32, torch.int64):
            yield from self._sides(result)
        if not is_wide_float(result) or self._name in _COPIES:
            return
        decisions = [*self._sides(result), *self._choices(result), *self._clusters(results)]
        yield from decisions or self._omissions(result)
        for name in self._given.keys() & {"eps", "epsilon"}:
            if self._given[name] != 0:
                yield Ablation(EPSILON, functools.partial(self._without, name))
        if result.numel() > 1:
            yield Ablation("varying", lambda: [result.mean().expand_as(result)], False)

    def _again(self, first: torch.Tensor, **changed: Any) -> torch.Tensor:
        names = list(self._given)
        given = self._given | {names[0]: first.clone()} | changed
        if first.dtype != self.first.dtype:
            given = cast_floats(given, first.dtype)
        count = len(self._operation.args)
        passed = [*self._operation.kwargs, *(name for name in changed if name in names[count:])]
        positional = [given[name] for name in names[:count]]
        result = self._operation.function(*positional, **{name: given[name] for name in passed})
        return tensors_in(result)[0]

    def _without(self, epsilon: str) -> Tensors:
        return [self._again(self.first, **{epsilon: 1e-30})]

    def _outcomes(self, result: torch.Tensor) -> Iterator[Ablation]:
        knot = None if self._name in ("eq", "ne") else _as_number(self._given["other"])
        for outcome in (True, False):
            yield Ablation(
                str(outcome).lower(),
                lambda outcome=outcome: [torch.full_like(result, not outcome)],  # type: ignore[misc]
                knot=knot,
                upwards=outcome == self._name.startswith("g"),
            )

    def _continued(self, result: torch.Tensor, knot: float, upwards: bool) -> Tensors:
        """Past the knot, the straight line that leads up to it."""
        values = self.first.float().expand_as(result)
        step = (-1 if upwards else 1) * (0.01 * abs(knot) or 0.01)
        near, far = (self._again(torch.full_like(values, knot + n * step)) for n in (1, 2))
        line = near + (far - near) * ((values - knot) / step - 1)
        # Exactly, since a divisor that is rounded off zero would hide a NaN.
        line = torch.where((near == knot + step) & (far == knot + 2 * step), values, line)
        return [torch.where(values > knot if upwards else values < knot, line, result)]

    def _sides(self, result: torch.Tensor) -> Iterator[Ablation]:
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
            first = given["self"] if name == "where" else self.first
            yield Ablation("first choice", lambda: [given["other"].expand_as(result)])
            yield Ablation("second choice", lambda: [first.expand_as(result)])
        elif name == "masked_fill":
            yield Ablation("mask", lambda: [self.first])
        elif name == "nan_to_num":
            yield Ablation("of NaN or an infinity", lambda: [self.first])
        elif name in _BENDS:
            bend, far = _BENDS[name], 1e6
            # The smooth loss divides its square by the bend.
            scale = far / given[bend] if bend == "beta" and given[bend] else 1
            yield Ablation(
                f"above {given[bend]:g}", lambda: [self._again(self.first, **{bend: far}) * scale]
            )
        elif name in _SOLVERS:
            yield Ablation("without a dominant diagonal", lambda: [self._if_dominant(result)])
        elif name in ("add", "hypot") and other and 0 < other <= _LARGEST_EPSILON:
            yield Ablation(EPSILON, lambda: [self.first])

    def _if_dominant(self, result: torch.Tensor) -> torch.Tensor:
        """Such a matrix needs no pivots, and few iterations."""
        sizes: torch.Tensor = self.first.abs()
        dominant = (2 * sizes.diagonal(0, -2, -1) > sizes.sum(-1)).all(-1)
        return result * dominant.reshape(*dominant.shape, *[1] * (result.dim() - dominant.dim()))

    def _clusters(self, results: Tensors) -> Iterator[Ablation]:
        """A kernel that keeps a few winners for each block or thread loses them when they crowd."""
        if self._name not in ("topk", "sort") or self.first.dim() == 0:
            return
        dim = self._given["dim"]
        size = self.first.shape[dim]
        count = self._given.get("k") or min(_SORTED_WINNERS, size // 4)
        if not 1 < count <= size // 4:
            return

        def lost(step: int) -> Tensors:
            winners = results[1].narrow(dim, 0, count)
            spread = winners - winners.amin(dim, keepdim=True)
            apart = spread % step != 0 if step > 1 else spread >= 2 * count
            crowded = ~apart.any(dim, keepdim=True)
            # With the other end's choices in their place.
            flag = "largest" if self._name == "topk" else "descending"
            values = self._again(self.first, **{flag: not self._given[flag]})
            indices = (results[1] + size // 2) % size
            return [values.where(crowded, results[0]), indices.where(crowded, results[1])]

        yield Ablation("of neighbours", lambda: lost(1), cluster=Cluster(size, count, 1))
        # A block's threads are a power of two, or three times one.
        for factor in (1, 3):
            if size // count >= factor * _WARP:
                step = factor << (size // count // factor).bit_length() - 1
                cluster = Cluster(size, count, step)
                yield Ablation(f"at stride {step}", functools.partial(lost, step), cluster=cluster)

    def _omissions(self, result: torch.Tensor) -> Iterator[Ablation]:
        operands = [self.first, *self._operation.args[1:2]]
        if isinstance(operands[-1], (int, float)) and operands[-1] == _NEUTRAL.get(self._name):
            return
        for index, operand in enumerate(operands):
            if is_wide_float(operand) and operand.shape == result.shape:
                yield Ablation(f"omitted {index}", functools.partial(list, [operand]), False)
