"""What the modes that watch PyTorch's dispatcher have in common."""

import contextlib
import functools
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .tensors import tensors_in

_UNINITIALIZED = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}
_OVERWRITING = {"fill_", "zero_", "copy_", "uniform_", "normal_", "bernoulli_", "random_"}


class Operation:
    """One call of an operator."""

    def __init__(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.function = function
        self.args = args
        self.kwargs = kwargs
        self.name: str = function._schema.name.partition("::")[2]

    def run(self) -> Any:
        return self.function(*self.args, **self.kwargs)

    @property
    def is_builtin(self) -> bool:
        return self.function.namespace in ("aten", "prims", "mkldnn", "quantized")

    @property
    def leaves_uninitialized(self) -> bool:
        return self.name in _UNINITIALIZED

    @property
    def is_mutating(self) -> bool:
        return bool(self.function._schema.is_mutable)

    @property
    def is_random(self) -> bool:
        return torch.Tag.nondeterministic_seeded in self.function.tags

    @property
    def is_view(self) -> bool:
        # `lift_fresh` is how `torch.tensor` announces a new tensor.
        moves_no_data = self.function.is_view or torch.Tag.inplace_view in self.function.tags
        return moves_no_data and self.name != "lift_fresh"

    def named(self) -> dict[str, Any]:
        """Every argument, with the defaults."""
        parameters = self.function._schema.arguments
        given = zip((each.name for each in parameters), self.args, strict=False)
        return {each.name: each.default_value for each in parameters} | dict(given) | self.kwargs

    def signature(self) -> str:
        """The same for the same work, whether it is done in place or not, and in whatever shape."""
        return f"{self.name.rstrip('_')}{sorted(tensor.numel() for tensor in self.reads())}"

    def reads(self) -> list[torch.Tensor]:
        """The tensors whose contents it uses."""
        if self.name.endswith("_like") or self.name.startswith("new_") or self.name == "lift_fresh":
            return []
        args = self.args[1:] if self.name in _OVERWRITING else self.args
        return tensors_in([args, [v for name, v in self.kwargs.items() if name != "out"]])

    def writes(self, result: Any) -> list[torch.Tensor]:
        """Its results, and the arguments that it changes."""
        written = tensors_in(result)
        for position, argument in enumerate(self.function._schema.arguments):
            if argument.alias_info is not None and argument.alias_info.is_write:
                positional = position < len(self.args)
                value = self.args[position] if positional else self.kwargs.get(argument.name)
                written += [t for t in tensors_in(value) if not any(t is w for w in written)]
        return written


def _dispatch(
    mode: "OperationMode", func: Any, kinds: Any, args: tuple[Any, ...] = (), kwargs: Any = None
) -> Any:
    # Looking at a tensor would break the recording of a CUDA graph.
    capturing = torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
    if capturing or not hasattr(func, "_schema"):
        return func(*args, **(kwargs or {}))
    return mode.handle(Operation(func, args, kwargs or {}))


@functools.cache
def _uncompiled_dispatch() -> Callable[..., Any]:
    uncompiled: Callable[..., Any] = torch.compiler.disable(_dispatch)
    return uncompiled


def compiler_is_loaded() -> bool:
    return (
        hasattr(sys.modules.get("torch._dynamo"), "disable")
        and "torch._dynamo.trace_rules" in sys.modules
    )


class _Dispatching:
    """PyTorch hides a mode's handler from the compiler by importing that, which takes a second in
    every process. This hides it only once a model has imported the compiler."""

    @property
    def __torch_dispatch__(self) -> Any:
        return types.MethodType(_uncompiled_dispatch() if compiler_is_loaded() else _dispatch, self)


class OperationMode(_Dispatching, TorchDispatchMode):
    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True  # Otherwise a function that is called under the mode is never compiled.

    def handle(self, operation: Operation) -> Any:
        raise NotImplementedError


@contextlib.contextmanager
def eagerly() -> Iterator[None]:
    """Compiled functions run as they are written, so that a mode sees their operators."""
    loaded = compiler_is_loaded()
    with torch.compiler.set_stance("force_eager") if loaded else contextlib.nullcontext():
        yield


def storage_address(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def has_memory(tensor: torch.Tensor) -> bool:
    plain = type(tensor) in (torch.Tensor, torch.nn.Parameter)
    return plain and tensor.layout == torch.strided and not tensor.is_meta and tensor.numel() > 0


def whole_storage(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    flat = torch.empty(0, dtype=dtype, device=tensor.device)
    storage = tensor.untyped_storage()
    return flat.set_(storage, 0, (storage.nbytes() // flat.element_size(),), (1,))
