"""Decides what new memory holds during one call, and puts a guard band after each allocation."""

from typing import Any

import torch

from .dispatch import Operation, OperationMode, has_memory, whole_storage
from .protocol import Account
from .tensors import extent

_GUARD_BYTES = 1024
_GUARD = 1
_GUARDED_BYTES = 2 << 30


class FreshMemory(OperationMode):
    def __init__(self, poison: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._poison = poison
        self._guards: list[tuple[torch.Tensor, list[int]]] = []
        self._held_bytes = 0

    def handle(self, operation: Operation) -> Any:
        result = operation.run()
        fresh = operation.is_builtin and not operation.is_view and not operation.is_mutating
        fresh = fresh and operation.name != "lift_fresh"  # It may wrap the caller's own memory.
        if not fresh or not isinstance(result, torch.Tensor) or not has_memory(result):
            return result
        result = self._guarded(result)
        if operation.leaves_uninitialized:
            result.fill_(float("nan") if self._poison and result.is_floating_point() else 0)
        return result

    def _guarded(self, tensor: torch.Tensor) -> torch.Tensor:
        used = extent(tensor) * tensor.element_size()
        alone = used == tensor.untyped_storage().nbytes() and not tensor.is_conj()
        # A guard keeps its whole allocation alive until the call has ended.
        if not alone or self._held_bytes + used > _GUARDED_BYTES or tensor.is_pinned():
            return tensor
        self._held_bytes += used
        padded = torch.empty(used + _GUARD_BYTES, dtype=torch.uint8, device=tensor.device)
        padded[:used].copy_(whole_storage(tensor, torch.uint8))
        self._guards.append((padded[used:].fill_(_GUARD), list(tensor.shape)))
        return tensor.new_empty(0).set_(padded.untyped_storage(), 0, tensor.shape, tensor.stride())

    def finish(self, result: Any) -> None:
        pass

    def report(self, account: Account) -> None:
        account.overruns = [shape for band, shape in self._guards if (band != _GUARD).any()][:4]
