"""Weights on their way from the reference to the submission, as raw bytes in one file."""

import ctypes
import os

import torch

from .protocol import PackedTensor, TensorIndex
from .tensors import dtype_name


def pack(tensors: dict[str, torch.Tensor], descriptor: int) -> TensorIndex:
    """Writes the tensors, and returns the index that `unpack` needs."""
    index = {}
    with os.fdopen(descriptor, "wb") as file:
        for name, tensor in tensors.items():
            host = tensor.detach().cpu().contiguous()
            index[name] = PackedTensor(file.tell(), dtype_name(host.dtype), list(host.shape))
            file.write(_memory_of(host))
    return TensorIndex(index)


def unpack(index: TensorIndex, descriptor: int) -> dict[str, torch.Tensor]:
    tensors = {}
    with os.fdopen(descriptor, "rb") as file:
        for name, entry in index.entries.items():
            dtype = getattr(torch, entry.dtype)
            tensors[name] = torch.empty(entry.shape, dtype=dtype, device="cpu")
            file.seek(entry.offset)
            file.readinto(_memory_of(tensors[name]))
    return tensors


def _memory_of(tensor: torch.Tensor) -> memoryview:
    return memoryview((ctypes.c_char * tensor.nbytes).from_address(tensor.data_ptr()))
