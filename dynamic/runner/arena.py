"""The memory that a runner shares with the supervisor."""

import ctypes
import types
from typing import Any

import torch

from . import allocator
from .protocol import Attach, Layout


class Arena:
    def __init__(self, request: Attach, descriptor: int, device: torch.device) -> None:
        self.device = device
        self.size: int = request.size
        on_gpu = device.type == "cuda"
        if on_gpu:
            torch.cuda.synchronize()  # Makes PyTorch's context the current one.
        self.address = allocator.attach(descriptor, on_gpu, self.size, request.heap_offset)
        self._tensors: dict[tuple[int, str], torch.Tensor] = {}

    def tensor(self, offset: int, layout: Layout, fresh: bool = False) -> torch.Tensor:
        """A tensor with a storage of its own, and the same object each time unless `fresh`."""
        key = (offset, layout.dtype)
        known = None if fresh else self._tensors.get(key)
        if known is not None and _has_layout(known, self.address + offset, layout):
            return known
        elements = self._bytes(offset, layout.bytes).view(getattr(torch, layout.dtype))
        self._tensors[key] = elements.as_strided(layout.shape, layout.strides).detach()
        return self._tensors[key]

    def _bytes(self, offset: int, count: int) -> torch.Tensor:
        address = self.address + offset
        if count == 0:
            return torch.empty(0, dtype=torch.uint8, device=self.device)
        if self.device.type == "cpu":
            buffer = (ctypes.c_char * count).from_address(address)
            return torch.frombuffer(buffer, dtype=torch.uint8)
        interface = {"shape": (count,), "typestr": "|u1", "data": (address, False), "version": 2}
        source: Any = types.SimpleNamespace(__cuda_array_interface__=interface)
        return torch.as_tensor(source, device=self.device)


def _has_layout(tensor: torch.Tensor, address: int, layout: Layout) -> bool:
    """A model may have reshaped its argument in place."""
    found = (tensor.data_ptr(), list(tensor.shape), list(tensor.stride()))
    fits = tensor.untyped_storage().nbytes() == layout.bytes
    return fits and found == (address, layout.shape, layout.strides)
