"""Shows that two models compute one function.

Each nonlinear function is swapped for an arbitrary smooth one, unless the range of its argument
makes it do nothing. What is left is analytic, so two models that agree on random numbers in
float64 agree everywhere, whatever those functions really are.
"""

import math
import zlib
from typing import Any

import torch

from ..dispatch import Operation, OperationMode, has_memory, storage_address
from ..tensors import tensors_in

Range = tuple[float, float]
EVERYTHING: Range = (-math.inf, math.inf)

_RISING = {"relu", "leaky_relu", "clamp", "clamp_min", "clamp_max", "hardtanh", "minimum"}
_RISING |= {"maximum", "tanh", "sigmoid", "exp", "softplus", "hardsigmoid", "elu", "celu"}
# By function, a bound on its values from below.
_FLOORS = {"gelu": -0.17, "silu": -0.28, "mish": -0.31, "hardswish": -0.375, "abs": 0.0}
_NONLINEAR = {*_RISING, *_FLOORS, "nan_to_num", "erf", "_prelu_kernel", "threshold"}
_SOFT_MAXIMA = ("_softmax", "_safe_softmax", "_log_softmax")
_STAYING = ("clone", "_to_copy", "mean", "max", "min", "amax", "amin", "_unsafe_view")
_POOLS = ("max_pool2d_with_indices", "max_pool3d_with_indices", "_adaptive_avg_pool2d")
_DECIDING = ("gt", "ge", "lt", "le", "_local_scalar_dense", "topk", "sort", "argmax", "argmin")
# Through more nonlinear steps than this, a real difference may fade to nothing.
_SHALLOW = 12
_AGREEMENT = 1e-11


class Generic(OperationMode):
    def __init__(self, ranges: dict[int, Range]) -> None:
        """`ranges` is by the address of an input's storage."""
        super().__init__()  # type: ignore[no-untyped-call]
        self._ranges = dict(ranges)
        # What each nonlinear step was given.
        self.arguments: list[torch.Tensor] = []
        self.is_deep = False
        self.decides = False

    def handle(self, operation: Operation) -> Any:
        first = operation.args[0] if operation.args else None
        name = operation.name.rstrip("_")
        floats = isinstance(first, torch.Tensor) and has_memory(first) and first.is_floating_point()
        if operation.is_view:
            return operation.run()
        result, bounds = self._run(operation, name) if floats else (operation.run(), EVERYTHING)
        for index, tensor in enumerate(filter(has_memory, operation.writes(result))):
            whole = tensor.nbytes == tensor.untyped_storage().nbytes()
            self._ranges[storage_address(tensor)] = bounds if whole and index == 0 else EVERYTHING
        return result

    def _run(self, operation: Operation, name: str) -> tuple[Any, Range]:
        first, *rest = operation.args
        bounds = self._ranges.get(storage_address(first), EVERYTHING)
        scalar = all(each.dim() == 0 for each in tensors_in(rest))
        self.decides |= name in _DECIDING
        if name in _NONLINEAR and scalar:
            return self._nonlinear(operation, name, bounds)
        if name in _SOFT_MAXIMA:
            self.arguments.append(first - first.mean(rest[0], keepdim=True))
            operation.args = (self.arguments[-1].sin(), *rest)
            return operation.run(), (-math.inf, 0) if "log" in name else (0, 1)
        if name in _NONLINEAR or "rnn" in name or "attention" in name:
            self.arguments += [each.clone() for each in operation.reads()]
            self.is_deep = True
        # An epsilon is made large enough to show.
        tiny = [type(each) is float and 1e-20 < each < 1e-4 for each in operation.args]
        operation.args = tuple(0.1 if t else a for t, a in zip(tiny, operation.args, strict=True))
        if name in ("add", "sub", "mul", "div") and isinstance(rest[0], (int, float)) and rest[0]:
            ends = self._at(operation, torch.tensor(bounds))
            return operation.run(), (float(ends.min()), float(ends.max()))
        if name == "sum" and bounds[0] >= 0:
            return operation.run(), (0, math.inf)
        return operation.run(), bounds if name in _STAYING + _POOLS else EVERYTHING

    @staticmethod
    def _at(operation: Operation, points: torch.Tensor) -> torch.Tensor:
        first, *rest = operation.args
        found: torch.Tensor = operation.function(
            points.to(first, copy=True), *rest, **operation.kwargs
        )
        return found.cpu()

    def _nonlinear(self, operation: Operation, name: str, bounds: Range) -> tuple[Any, Range]:
        first, *rest = operation.args
        finite = torch.tensor(bounds, dtype=torch.float64).clamp(-1e300, 1e300)
        ends = self._at(operation, finite)
        # A piecewise function that leaves both ends alone leaves all between them alone.
        piecewise = name in ("relu", "leaky_relu", "minimum", "maximum", "hardtanh", "abs", "elu")
        if (piecewise or name.startswith("clamp")) and ends.equal(finite):
            return first if operation.is_mutating else first.clone(), bounds
        if name in _RISING and ends[0] == ends[1]:
            flat = (first if operation.is_mutating else first.clone()).fill_(float(ends[0]))
            return flat, (float(ends[0]), float(ends[1]))
        found = (float(ends[0]), float(ends[1])) if name in _RISING else EVERYTHING
        if name in _FLOORS:
            found = (0 if bounds[0] >= 0 else _FLOORS[name], math.inf)
        self.arguments.append(first.clone())
        pitch = 1 + zlib.crc32(f"{name}{rest}{operation.kwargs}".encode()) / 2**32
        values = (pitch * first).sin() + (first / pitch).sin() ** 2
        values += float(self._at(operation, torch.zeros(1)))
        return first.copy_(values) if operation.is_mutating else values, found


def _agree(first: list[torch.Tensor], second: list[torch.Tensor]) -> bool:
    return len(first) == len(second) and all(
        a.shape == b.shape
        and bool(a.isfinite().all())
        and (a.numel() == 0 or (a.double() - b).abs().max() <= _AGREEMENT * (1 + a.abs().max()))
        for a, b in zip(first, second, strict=True)
    )


def are_one(runs: list[tuple[Generic, list[torch.Tensor]]]) -> bool:
    """Given each model's mode and outputs, from the same random weights and inputs."""
    (first, expected), (second, actual) = runs
    if first.decides or second.decides or not _agree(expected, actual):
        return False
    shallow = not first.is_deep and len(first.arguments) <= _SHALLOW
    return shallow or _agree(first.arguments, second.arguments)
