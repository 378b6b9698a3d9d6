"""The native half of the runner (arena_allocator.cc, heap_stirrer.cc)."""

import ctypes
import os

_library = ctypes.CDLL(
    os.path.join(os.path.dirname(__file__), "libarena_allocator.so"), mode=ctypes.RTLD_GLOBAL
)
_library.ScrutineerAttachArena.restype = ctypes.c_uint64
_library.ScrutineerAttachArena.argtypes = [ctypes.c_int] * 2 + [ctypes.c_uint64] * 2


def attach(descriptor: int, on_gpu: bool, size: int, heap_offset: int) -> int:
    """Maps the arena, lets PyTorch allocate from `heap_offset` on, and returns its address."""
    address = int(_library.ScrutineerAttachArena(descriptor, on_gpu, size, heap_offset))
    if address == 0:
        raise OSError("cannot map the memory shared with the supervisor")
    return address


def detach() -> None:
    """Unmaps an arena on a GPU, from which nothing has been allocated."""
    if not _library.ScrutineerDetachArena():
        raise OSError("cannot unmap the memory shared with the supervisor")


def stir_heap() -> None:
    _library.ScrutineerStirHeap()
