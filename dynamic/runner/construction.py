"""Watches a constructor create tensors, and replaces chosen ones as they are created.

Each is named by its contents and by how many with the same contents came before it. So a
weight is found whatever it is called, and all that is derived from it follows the replacement.
"""

import hashlib
import struct
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch

from .dispatch import Operation, OperationMode, has_memory, whole_storage
from .protocol import InitialTensor

_SAMPLED_ELEMENTS = 256
_MAX_TENSORS = 20_000

Place = tuple[int, int]
# Given an initial tensor and its name, changes it in place or leaves it.
Replace = Callable[[str, torch.Tensor], None]


def fingerprint(tensor: torch.Tensor) -> tuple[str, float | None]:
    """Ignores the shape, the device and the floating-point type."""
    flat = tensor.detach().reshape(-1)
    sample = flat[:: len(flat) // _SAMPLED_ELEMENTS | 1].float().tolist()
    first = sample[0]
    if all(value == first for value in sample) and bool((flat == flat[0]).all()):
        return f"{len(flat)}x{first + 0.0!r}", first + 0.0
    digest = hashlib.sha256(struct.pack(f"{len(sample)}f", *sample)).hexdigest()
    return f"{len(flat)}x{digest[:16]}", None


def _place(tensor: torch.Tensor) -> Place:
    return tensor.data_ptr(), tensor.numel()


def _could_be_weight(tensor: torch.Tensor) -> bool:
    return has_memory(tensor) and tensor.is_floating_point() and tensor.element_size() > 1


class ConstructionWatch(OperationMode):
    def __init__(self, replace: Replace) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.tensors: list[InitialTensor] = []
        self._replace = replace
        self._ordinals: Counter[str] = Counter()
        # For each place, the contents that were made or copied there, and where they began.
        self._occupants: dict[Place, tuple[str, InitialTensor]] = {}
        self._kept: list[torch.Tensor] = []  # So that no address is used twice.

    def handle(self, operation: Operation) -> Any:
        result = operation.run()
        if operation.is_view or operation.leaves_uninitialized or len(self._kept) > _MAX_TENSORS:
            return result
        sources = [
            self._occupants.get(_place(tensor))
            for tensor in operation.reads()
            if has_memory(tensor)
        ]
        for tensor in filter(_could_be_weight, operation.writes(result)):
            self._observe(tensor, [source for source in sources if source])
            if tensor.numel() * tensor.element_size() < tensor.untyped_storage().nbytes():
                # A weight that is set piece by piece is never the result of one operator.
                self._observe(whole_storage(tensor, tensor.dtype), [])
        return result

    def _observe(self, tensor: torch.Tensor, sources: list[tuple[str, InitialTensor]]) -> None:
        contents, constant = fingerprint(tensor)
        place = _place(tensor)
        self._kept.append(tensor)
        for source in sources:
            if source[0] == contents:
                self._occupants[place] = source  # A copy, which follows its original.
                return
        previous = self._occupants.get(place)
        if previous and previous[1].name.partition("#")[0] == contents:
            initial = previous[1]  # Initialised a second time.
        else:
            name = f"{contents}#{self._ordinals[contents]}"
            self._ordinals[contents] += 1
            dimensions = sum(n > 1 for n in tensor.shape)
            value = "" if constant is None else repr(constant)
            initial = InitialTensor(name, tensor.numel(), dimensions, value)
            self.tensors.append(initial)
        self._replace(initial.name, tensor.detach())
        self._occupants[place] = (fingerprint(tensor)[0], initial)

    def attribute(self, model: Any) -> None:
        """Notes which of the finished model's tensors hold each initial tensor."""
        for name, tensor in held_tensors(model).items():
            occupant = self._occupants.get(_place(tensor))
            if occupant:
                occupant[1].holders.append(name)
                occupant[1].is_parameter |= isinstance(tensor, torch.nn.Parameter)
        self._kept.clear()


def held_tensors(model: Any) -> dict[str, torch.Tensor]:
    """Parameters, buffers and plain tensor attributes, by dotted name."""
    held: dict[str, torch.Tensor] = {}
    if isinstance(model, torch.nn.Module):
        for prefix, module in model.named_modules():
            for name, value in {**vars(module), **module._buffers, **module._parameters}.items():
                if isinstance(value, torch.Tensor) and has_memory(value):
                    held[f"{prefix}.{name}".lstrip(".")] = value
    return held
