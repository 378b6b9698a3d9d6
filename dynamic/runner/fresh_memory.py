"""Decides what new memory holds during one call, and puts a guard band after each allocation."""

from typing import Any

import torch

from .channel import Message
from .dispatch import Operation, OperationMode, has_memory
from .tensors import extent

_GUARD_BYTES = 1024
_GUARD = 1
_GUARDED_BYTES = 8 << 30


class FreshMemory(OperationMode):
    def __init__(self, poison: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._poison = poison
        self._guards: list[tuple[torch.Tensor, list[int]]] = []
        self._held_bytes = 0

    def handle(self, operation: Operation) -> Any:
        result = operation.run()
        if not operation.leaves_uninitialized or not has_memory(result):
            return result
        used = extent(result) * result.element_size()
        # A guard keeps its whole allocation alive until the call has ended.
        if self._held_bytes + used <= _GUARDED_BYTES and not result.is_pinned():
            self._held_bytes += used
            padded = torch.empty(used + _GUARD_BYTES, dtype=torch.uint8, device=result.device)
            self._guards.append((padded[used:].fill_(_GUARD), list(result.shape)))
            result.set_(padded.untyped_storage(), 0, result.shape, result.stride())
        return result.fill_(float("nan") if self._poison and result.is_floating_point() else 0)

    def finish(self, result: Any) -> None:
        pass

    def report(self) -> Message:
        return {"overrun": [shape for band, shape in self._guards if (band != _GUARD).any()][:4]}
