"""A reference's call as a CUDA graph, so that a loop of small kernels is cheap to repeat."""

import functools
from typing import Any

import torch

from .problem import Model
from .tensors import leaves, map_tensors, tensors_in

_PLAIN = (bool, int, float, str, type(None))


@functools.cache
def _recording_stream() -> torch.cuda.Stream:
    """Libraries keep a workspace for each stream that they meet."""
    return torch.cuda.Stream()


def _constants(arguments: Any) -> list[Any]:
    return [leaf for leaf in leaves(arguments) if not isinstance(leaf, torch.Tensor)]


def is_recordable(model: Model, arguments: list[Any]) -> bool:
    """A call that waits for the GPU is not, and trying would leave PyTorch unusable."""
    torch.cuda.set_sync_debug_mode("error")
    try:
        result = model(*arguments)
    except RuntimeError:
        return False
    finally:
        torch.cuda.set_sync_debug_mode("default")
    return all(
        leaf.is_cuda if isinstance(leaf, torch.Tensor) else isinstance(leaf, _PLAIN)
        for leaf in leaves([arguments, result])
    )


class Replay:
    """Takes over `arguments`, as the place from which the graph reads."""

    def __init__(self, model: Model, arguments: list[Any]) -> None:
        self._model = model
        self._arguments = arguments
        self._graph = torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(_recording_stream()):
            model(*arguments)  # What is set up on a first call cannot be recorded.
        with torch.cuda.graph(self._graph, stream=_recording_stream()):
            self._result = model(*arguments)
        self._graph.replay()  # The first one uploads the graph.

    def __call__(self, *arguments: Any) -> Any:
        if _constants(arguments) != _constants(self._arguments):
            return self._model(*arguments)
        for place, tensor in zip(tensors_in(self._arguments), tensors_in(arguments), strict=True):
            place.copy_(tensor)
        self._graph.replay()
        return map_tensors(self._result, torch.clone)
