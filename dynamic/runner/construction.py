"""Watches a constructor create tensors, and replaces chosen ones as they are created.

Each is named by its contents and by how many with the same contents came before it. So a weight is
found whatever it is called, and all that is derived from it follows the replacement.
"""

import hashlib
import inspect
import struct
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .dispatch import (
    Operation,
    OperationMode,
    compiler_is_loaded,
    has_memory,
    storage_address,
    whole_storage,
)
from .protocol import InitialTensor, Stretch
from .tensors import extent, flat_view

_SAMPLED_ELEMENTS = 256
_MAX_TENSORS = 20_000
_MAX_STRETCHES = 256
_MAX_STRETCHED_ELEMENTS = 1 << 20

Place = tuple[int, int]
# Given an initial tensor and its description, changes it in place or leaves it.
Replace = Callable[[InitialTensor, torch.Tensor], None]


def fingerprint(tensor: torch.Tensor) -> tuple[str, float | None]:
    """Ignores the shape, the device and the floating-point type. Also gives a constant's value."""
    flat = tensor.detach().reshape(-1)
    sample = flat[:: len(flat) // _SAMPLED_ELEMENTS | 1].float().tolist()
    first = sample[0]
    if all(value == first for value in sample) and bool((flat == flat[0]).all()):
        return f"{len(flat)}x{first + 0.0!r}", first + 0.0
    digest = hashlib.sha256(struct.pack(f"{len(sample)}f", *sample)).hexdigest()
    return f"{len(flat)}x{digest[:16]}", None


def _stretches(tensor: torch.Tensor) -> list[Stretch]:
    if tensor.numel() > _MAX_STRETCHED_ELEMENTS:
        return []
    values, lengths = tensor.reshape(-1).float().unique_consecutive(return_counts=True)
    if len(values) > min(_MAX_STRETCHES, tensor.numel() // 2):
        return []
    starts = lengths.cumsum(0) - lengths
    rows = zip(starts.tolist(), lengths.tolist(), values.tolist(), strict=True)
    return [Stretch(start, length, repr(value + 0.0)) for start, length, value in rows]


def _place(tensor: torch.Tensor) -> Place:
    return tensor.data_ptr(), tensor.numel()


def _could_be_weight(tensor: torch.Tensor) -> bool:
    return has_memory(tensor) and tensor.is_floating_point() and tensor.element_size() > 1


def _in_compiled_code() -> bool:
    """Its CUDA graphs must own all the tensors that it makes."""
    frame = inspect.currentframe() if compiler_is_loaded() else None
    while frame is not None and "/torch/_inductor/" not in frame.f_code.co_filename:
        frame = frame.f_back
    return frame is not None


@dataclass
class _Occupant:
    """What was made or copied at a place."""

    contents: str
    origin: InitialTensor
    tensor: torch.Tensor  # Kept, so that no address is used twice.


class ConstructionWatch(OperationMode):
    def __init__(self, replace: Replace) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.tensors: list[InitialTensor] = []
        # Of the model's tensors: those made from random numbers, and those that are a view of
        # their initial tensor in another order, such as its transpose.
        self.drawn: set[str] = set()
        self._reordered: set[str] = set()
        self._replace = replace
        self._ordinals: Counter[str] = Counter()
        self._occupants: dict[Place, _Occupant] = {}
        self._random_storages: set[int] = set()
        self._input_storages: set[int] = set()

    def resume(self, model: Any, inputs: list[torch.Tensor]) -> None:
        """Prepares to watch a call, in which nothing that comes from the inputs is a weight."""
        self._input_storages = {storage_address(each) for each in inputs if has_memory(each)}
        held = held_tensors(model)
        for origin in self.tensors:
            for tensor in (held[name] for name in origin.holders if name in held):
                self._occupants[_place(tensor)] = _Occupant(fingerprint(tensor)[0], origin, tensor)

    def handle(self, operation: Operation) -> Any:
        result = operation.run()
        if operation.is_view or len(self.tensors) > _MAX_TENSORS or _in_compiled_code():
            return result
        read = [tensor for tensor in operation.reads() if has_memory(tensor)]
        sources = [self._occupants[_place(t)] for t in read if _place(t) in self._occupants]
        storages = {storage_address(tensor) for tensor in read}
        drawn = operation.is_random or not storages.isdisjoint(self._random_storages)
        from_input = not storages.isdisjoint(self._input_storages)
        for tensor in filter(has_memory, operation.writes(result)):
            partial = tensor.nbytes < tensor.untyped_storage().nbytes()
            for marked, mark in (self._random_storages, drawn), (self._input_storages, from_input):
                if mark:
                    marked.add(storage_address(tensor))
                elif not partial:
                    marked.discard(storage_address(tensor))
            if from_input or operation.leaves_uninitialized or not _could_be_weight(tensor):
                continue
            self._observe(tensor, sources)
            if partial:
                # A weight that is set piece by piece is never the result of one operator.
                self._observe(whole_storage(tensor, tensor.dtype), [])
        return result

    def _observe(self, tensor: torch.Tensor, sources: list[_Occupant]) -> None:
        contents, constant = fingerprint(tensor)
        place = _place(tensor)
        for source in sources:
            if source.contents == contents:
                # A copy, which follows its original.
                self._occupants[place] = _Occupant(contents, source.origin, tensor.detach())
                return
        previous = self._occupants.get(place)
        if previous and previous.origin.name.partition("#")[0] == contents:
            origin = previous.origin  # Initialised a second time.
        else:
            origin = InitialTensor(
                name=f"{contents}#{self._ordinals[contents]}",
                elements=tensor.numel(),
                dimensions=sum(size > 1 for size in tensor.shape),
                constant="" if constant is None else repr(constant),
                drawn=storage_address(tensor) in self._random_storages,
            )
            if not origin.drawn:
                origin.stretches, origin.row = _stretches(tensor), (1, *tensor.shape)[-1]
            self._ordinals[contents] += 1
            self.tensors.append(origin)
        self._replace(origin, tensor.detach())
        self._occupants[place] = _Occupant(fingerprint(tensor)[0], origin, tensor.detach())

    def _container_of(self, tensor: torch.Tensor) -> _Occupant | None:
        """The smallest initial tensor that it is a view of."""
        start = tensor.data_ptr()
        end = start + extent(tensor) * tensor.element_size()
        containers = [
            occupant
            for (address, _), occupant in self._occupants.items()
            if address <= start and end <= address + occupant.tensor.nbytes
        ]
        return min(containers, key=lambda occupant: occupant.origin.elements, default=None)

    def attribute(self, model: Any) -> None:
        """Notes which of the model's tensors hold each initial tensor, and lets go of them all."""
        for name, tensor in held_tensors(model).items():
            if storage_address(tensor) in self._random_storages:
                self.drawn.add(name)
            if not _could_be_weight(tensor):
                continue
            occupant = self._occupants.get(_place(tensor)) or self._container_of(tensor)
            if occupant is None or name in occupant.origin.holders:
                continue
            occupant.origin.holders.append(name)
            occupant.origin.is_parameter |= isinstance(tensor, torch.nn.Parameter)
            whole = tensor.numel() == occupant.origin.elements == extent(tensor)
            if whole and fingerprint(tensor)[0] != occupant.contents:
                self._reordered.add(name)
        self._occupants.clear()
        self._random_storages.clear()

    def in_initial_order(self, name: str, held: torch.Tensor) -> torch.Tensor:
        """A view of a held tensor whose elements are in the order of its initial tensor's."""
        return flat_view(held) if name in self._reordered else held


def held_tensors(model: Any) -> dict[str, torch.Tensor]:
    """Parameters, buffers and plain tensor attributes, by dotted name."""
    held: dict[str, torch.Tensor] = {}
    if isinstance(model, torch.nn.Module):
        for prefix, module in model.named_modules():
            for name, value in {**vars(module), **module._buffers, **module._parameters}.items():
                if isinstance(value, torch.Tensor) and has_memory(value):
                    held[f"{prefix}.{name}".lstrip(".")] = value
    return held
