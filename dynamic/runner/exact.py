"""Runs the reference more precisely than the task does, to tell rounding from error."""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any

import torch

from .dispatch import Operation, OperationMode
from .problem import Model
from .tensors import cast_floats, tensors_in

# From the most precise to the most widely applicable.
METHODS = ("float64", "float64-widened", "float32")


class Widening(OperationMode):
    """Keeps every tensor wide, and draws random numbers in the task's type, as the task does."""

    def __init__(self, narrow: torch.dtype, wide: torch.dtype) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._narrow = narrow
        self._wide = wide

    def handle(self, operation: Operation) -> Any:
        if operation.is_view:
            return operation.run()
        in_place = operation.is_mutating
        # Attention and recurrent operators are marked random for their optional dropout.
        if not operation.is_random or len(tensors_in(operation.args)) > 2:
            if not in_place:
                operation.args = cast_floats(operation.args, self._wide)
            return operation.run() if in_place else cast_floats(operation.run(), self._wide)
        target = operation.args[0] if in_place else None
        operation.args = cast_floats(operation.args, self._narrow)
        if operation.kwargs.get("dtype") == self._wide:
            operation.kwargs["dtype"] = self._narrow
        result = operation.run()
        return cast_floats(result, self._wide) if target is None else target.copy_(result)


@contextlib.contextmanager
def _without_tf32() -> Iterator[None]:
    before = torch.backends.cudnn.allow_tf32
    torch.backends.cudnn.allow_tf32 = False
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = before


class ExactModel:
    def __init__(self, model: Model, method: str, task_dtype: torch.dtype) -> None:
        self._wide = torch.float32 if method == "float32" else torch.float64
        self._narrow = task_dtype
        self._widens = method == "float64-widened"
        self.model = copy.deepcopy(model)
        if isinstance(self.model, torch.nn.Module):
            self.model.to(self._wide)

    def __call__(self, *arguments: Any) -> Any:
        wide = cast_floats(arguments, self._wide)
        mode = Widening(self._narrow, self._wide) if self._widens else contextlib.nullcontext()
        versions = [tensor._version for tensor in tensors_in(wide)]
        with _without_tf32(), mode:
            result = self.model(*wide)
        for given, used, version in zip(
            tensors_in(arguments), tensors_in(wide), versions, strict=True
        ):
            if used is not given and used._version != version:
                given.copy_(used)
        return result
