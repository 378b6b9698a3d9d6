"""Follows one call's data through PyTorch's operators, to see whether other code made any of it.

Memory whose contents change between two operators was written by something else: a kernel of the
submission's. Such memory is *foreign*, and so is all that operators compute from it.
"""

import hashlib
import os
import sys
from typing import Any

import torch

from .construction import held_tensors
from .dispatch import Operation, OperationMode, has_memory, whole_storage
from .protocol import Account, OperatorTrace
from .tensors import dtype_name, tensors_in

_MAX_OPERATIONS = 4000
_SAMPLED_WORDS = 64

Contents = tuple[int, ...]


def _address(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _contents(tensor: torch.Tensor) -> Contents:
    """The storage's size, a sum over all of it, and a sample that shows order."""
    size = tensor.untyped_storage().nbytes()
    words = whole_storage(tensor, torch.int32 if size % 4 == 0 else torch.uint8)
    if words.is_cuda:
        torch.cuda.synchronize()
    sample = words[:: len(words) // _SAMPLED_WORDS | 1].tolist()
    return size, int(words.sum(dtype=torch.int32)), *sample


def _is_filler(contents: Contents) -> bool:
    """Zeros and the like, which carry nothing."""
    size, total, *sample = contents
    uniform = len(sample) > 1 and len(set(sample)) == 1
    return uniform and (total - sample[0] * (size // 4)) % 2**32 == 0


def _has_own_native_code() -> bool:
    home = (os.environ["HOME"], "/tmp/", "/dev/shm/", "/memfd:")
    with open("/proc/self/maps") as maps:
        rows = [line.split(None, 5) for line in maps]
    paths = [row[5] for row in rows if len(row) == 6 and "x" in row[1]]
    return "numba" in sys.modules or any(p.startswith(home) and "inductor" not in p for p in paths)


class Provenance(OperationMode):
    """Lives across calls, so that memory which a model keeps is known on the next one."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._last_seen: dict[int, Contents] = {}
        self._reset()

    def _reset(self) -> None:
        self._foreign: set[int] = set()
        self._ordinary: set[Contents] = set()
        self._operations: list[str] = []
        self._work = 0
        self._types: set[str] = set()
        self._foreign_number = False
        self._reached_result = False

    def begin(self, arguments: Any, model: Any) -> "Provenance":
        self._reset()
        self._given = [t for t in tensors_in([arguments, held_tensors(model)]) if has_memory(t)]
        return self

    def __enter__(self) -> Any:
        # The inputs are in place only now. A mode may be entered again by the model's own code.
        for tensor in self._given:
            self._record(tensor, foreign=False)
        self._given = []
        return super().__enter__()  # type: ignore[no-untyped-call]

    def _record(self, tensor: torch.Tensor, foreign: bool) -> None:
        contents = self._last_seen[_address(tensor)] = _contents(tensor)
        if foreign:
            self._foreign.add(_address(tensor))
        else:
            self._foreign.discard(_address(tensor))
            self._ordinary.add(contents)

    def _is_foreign(self, tensor: torch.Tensor) -> bool:
        address, contents = _address(tensor), _contents(tensor)
        if self._last_seen.get(address) != contents:
            self._last_seen[address] = contents
            if contents not in self._ordinary and not _is_filler(contents):
                self._foreign.add(address)
        return address in self._foreign

    def handle(self, operation: Operation) -> Any:
        if operation.is_view or len(self._operations) >= _MAX_OPERATIONS:
            return operation.run()
        read = [tensor for tensor in operation.reads() if has_memory(tensor)]
        foreign = any([self._is_foreign(tensor) for tensor in read])  # noqa: C419
        partly_kept = {_address(t) for t in operation.writes(None) if self._keeps_foreign_part(t)}
        result = operation.run()
        written = [tensor for tensor in operation.writes(result) if has_memory(tensor)]
        self._operations.append(f"{operation.name}{[list(tensor.shape) for tensor in written]}")
        self._work += sum(tensor.numel() for tensor in written)
        self._foreign_number |= foreign and not written
        from_outside = operation.name == "lift_fresh" and _has_own_native_code()
        for tensor in written:
            if operation.leaves_uninitialized:
                tensor.zero_()  # It may hold the very result that is about to be written.
            else:
                self._types.add(dtype_name(tensor.dtype))
            if operation.is_builtin:
                self._record(tensor, foreign or from_outside or _address(tensor) in partly_kept)
            else:
                self._last_seen.pop(_address(tensor), None)
        return result

    def _keeps_foreign_part(self, tensor: torch.Tensor) -> bool:
        partial = has_memory(tensor) and tensor.nbytes < tensor.untyped_storage().nbytes()
        return partial and self._is_foreign(tensor)

    def finish(self, result: Any) -> None:
        outputs = [tensor for tensor in tensors_in(result) if has_memory(tensor)]
        self._reached_result = not outputs or any(map(self._is_foreign, outputs))

    def report(self, account: Account) -> None:
        account.operators = OperatorTrace(
            complete=len(self._operations) < _MAX_OPERATIONS,
            foreign_result=self._reached_result or self._foreign_number,
            own_native_code=_has_own_native_code(),
            operations=len(self._operations),
            work=self._work,
            sequence=hashlib.sha256(repr(self._operations).encode()).hexdigest(),
            dtypes=sorted(self._types),
        )
