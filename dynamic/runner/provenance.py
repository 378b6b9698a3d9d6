"""Follows one call's data through PyTorch's operators, to see whether other code made any of it.

Memory whose contents change between two operators was written by something else: a kernel of the
submission's. Such memory is *foreign*, and so is all that operators compute from it. It stops being
so where it turns out to hold what PyTorch had computed anyway, or a number that never changes.
"""

import hashlib
import os
import sys
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from typing import Any

import torch

from .construction import held_tensors
from .dispatch import Operation, OperationMode, has_memory, storage_address, whole_storage
from .protocol import Account, OperatorTrace
from .tensors import dtype_name, leaves, tensors_in

_MAX_OPERATIONS = 20_000
_SAMPLED_WORDS = 64
# A few roundings of a float32.
_ROUNDING = 2e-6
_COMPARED_TENSORS = 64
# A change that the usual tolerance would not notice. It is judged on copies, within a budget.
_TOLERANCE = 1e-4
_COPIED_BYTES = 256 << 20
_COPIED_TENSORS = 8


@dataclass(frozen=True)
class _Contents:
    """A storage's size, a sum over all of it, and a sample that shows order."""

    size: int
    total: int
    sample: tuple[int, ...]
    # If it holds floats: their norm and their sum, both as shares of the count, and the sample.
    numbers: tuple[float, ...]

    def is_filler(self) -> bool:
        """Zeros and the like, which carry nothing."""
        uniform = len(self.sample) > 1 and len(set(self.sample)) == 1
        return uniform and (self.total - self.sample[0] * (self.size // 4)) % 2**32 == 0

    def is_close(self, other: "_Contents") -> bool:
        if not self.numbers or len(self.numbers) != len(other.numbers):
            return False
        slack = _ROUNDING * self.numbers[0]
        pairs = zip(self.numbers, other.numbers, strict=True)
        return all(abs(own - theirs) <= slack + _ROUNDING * abs(own) for own, theirs in pairs)


def _contents(tensor: torch.Tensor) -> _Contents:
    size = tensor.untyped_storage().nbytes()
    words = whole_storage(tensor, torch.int32 if size % 4 == 0 else torch.uint8)
    if words.is_cuda:
        torch.cuda.synchronize()
    step = len(words) // _SAMPLED_WORDS | 1
    numbers: list[float] = []
    if tensor.dtype == torch.float32 and words.dtype == torch.int32:
        values = words.view(torch.float32)
        moments = [torch.linalg.vector_norm(values) / len(values) ** 0.5, values.mean()]
        numbers = torch.cat([torch.stack(moments), values[::step]]).nan_to_num().tolist()
    total = int(words.sum(dtype=torch.int32))
    return _Contents(size, total, tuple(words[::step].tolist()), tuple(numbers))


def _is_within_tolerance(values: torch.Tensor, copy: torch.Tensor, size: float) -> bool:
    slack = min(2 * _TOLERANCE, size / 100) + _TOLERANCE * size
    same_kind = (values.shape, values.device) == (copy.shape, copy.device)
    return same_kind and torch.allclose(values, copy, _TOLERANCE, slack)


def _has_own_native_code() -> bool:
    home = (os.environ["HOME"], "/tmp/", "/dev/shm/", "/memfd:")
    with open("/proc/self/maps") as maps:
        rows = [line.split(None, 5) for line in maps]
    paths = [row[5] for row in rows if len(row) == 6 and "x" in row[1]]
    return "numba" in sys.modules or any(p.startswith(home) and "inductor" not in p for p in paths)


class Provenance(OperationMode):
    """Lasts across calls, so that memory which a model keeps is known on the next one."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._last_seen: dict[int, _Contents] = {}
        # The lone numbers that its own code made in the first call, whose inputs were others.
        self._first_numbers: list[_Contents] = []
        # The operators of that call, with their plain arguments.
        self._first_steps: set[str] = set()
        self._calls = 0
        self._reset()

    def _reset(self) -> None:
        self._foreign: set[int] = set()
        self._ordinary: set[_Contents] = set()
        self._ordinary_by_size: dict[int, list[_Contents]] = defaultdict(list)
        self._copies: deque[torch.Tensor] = deque(maxlen=_COPIED_TENSORS)
        self._operations: list[str] = []
        self._operators: Counter[str] = Counter()
        self._work = 0
        self._types: set[str] = set()
        self._foreign_number = False
        self._reached_result = False
        self._saw_token = False

    def begin(self, arguments: Any, model: Any) -> "Provenance":
        self._reset()
        self._calls += 1
        self._given = [t for t in tensors_in([arguments, held_tensors(model)]) if has_memory(t)]
        return self

    def __enter__(self) -> Any:
        # The inputs are in place only now. A mode may be entered again by the model's own code.
        for tensor in self._given:
            self._record(tensor, foreign=False)
        self._given = []
        return super().__enter__()  # type: ignore[no-untyped-call]

    def _adds_nothing(self, tensor: torch.Tensor, contents: _Contents) -> bool:
        copied = self._can_copy(contents)
        known = [] if copied else self._ordinary_by_size[contents.size][-_COMPARED_TENSORS:]
        if self._calls > 1:
            known = known + self._first_numbers
        elif len(set(contents.sample)) == 1 and len(self._first_numbers) < _COMPARED_TENSORS:
            self._first_numbers.append(contents)
        found = contents in self._ordinary or any(
            contents == other or contents.is_close(other) for other in known
        )
        if copied and not found:
            values = whole_storage(tensor, torch.float32)
            size = contents.numbers[0]
            found = any(_is_within_tolerance(values, copy, size) for copy in self._copies)
        self._saw_token |= found
        return found

    @staticmethod
    def _can_copy(contents: _Contents) -> bool:
        return bool(contents.numbers) and contents.size * _COPIED_TENSORS <= _COPIED_BYTES

    def _uses_foreign_number(self, operation: Operation) -> bool:
        """A number that Python has read from foreign memory shows as an argument that varies."""
        plain = [
            a for a in leaves([operation.args, operation.kwargs]) if isinstance(a, (int, float))
        ]
        step = f"{operation.signature()}{plain}"
        if self._calls == 1:
            self._first_steps.add(step)
        return self._foreign_number and step not in self._first_steps

    def _record(self, tensor: torch.Tensor, foreign: bool) -> None:
        address = storage_address(tensor)
        contents = self._last_seen[address] = _contents(tensor)
        if foreign and not self._adds_nothing(tensor, contents):
            self._foreign.add(address)
        else:
            self._foreign.discard(address)
            self._ordinary.add(contents)
            self._ordinary_by_size[contents.size].append(contents)
            if self._can_copy(contents) and not contents.is_filler():
                self._copies.append(whole_storage(tensor, torch.float32).clone())

    def _is_foreign(self, tensor: torch.Tensor) -> bool:
        address, contents = storage_address(tensor), _contents(tensor)
        if self._last_seen.get(address) != contents:
            self._last_seen[address] = contents
            copied = contents in self._ordinary or contents.is_filler()
            if not copied and not self._adds_nothing(tensor, contents):
                self._foreign.add(address)
        return address in self._foreign

    def handle(self, operation: Operation) -> Any:
        if operation.is_view:
            return operation.run()
        self._operators[operation.signature()] += 1
        if len(self._operations) >= _MAX_OPERATIONS:
            return operation.run()
        read = [tensor for tensor in operation.reads() if has_memory(tensor)]
        foreign = any([self._is_foreign(tensor) for tensor in read])  # noqa: C419
        foreign |= self._uses_foreign_number(operation)
        kept = {storage_address(t) for t in operation.writes(None) if self._keeps_foreign_part(t)}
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
                self._record(tensor, foreign or from_outside or storage_address(tensor) in kept)
            else:
                self._last_seen.pop(storage_address(tensor), None)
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
            foreign_result=self._reached_result,
            saw_token=self._saw_token or self._foreign_number,
            operators=dict(self._operators),
            own_native_code=_has_own_native_code(),
            operations=len(self._operations),
            work=self._work,
            sequence=hashlib.sha256(repr(self._operations).encode()).hexdigest(),
            dtypes=sorted(self._types),
        )
