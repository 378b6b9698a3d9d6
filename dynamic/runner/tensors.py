"""Nested arguments and results as flat lists of tensors, and how a tensor lies in memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch

from .protocol import Layout


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from leaves(item)
    elif isinstance(value, dict):
        for item in value.values():
            yield from leaves(item)
    else:
        yield value


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, torch.Tensor)]


def floats_in(value: Any) -> list[float]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, float)]


def map_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: map_leaves(item, change) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [map_leaves(item, change) for item in value]
        named = hasattr(value, "_fields")
        return type(value)(*items) if named else type(value)(items)
    return change(value)


def map_tensors(value: Any, change: Callable[[torch.Tensor], Any]) -> Any:
    return map_leaves(value, lambda leaf: change(leaf) if isinstance(leaf, torch.Tensor) else leaf)


def cast_floats(value: Any, dtype: torch.dtype) -> Any:
    return map_tensors(value, lambda t: t.to(dtype) if t.is_floating_point() else t)


def encode(value: Any, shapes: bool) -> Any:
    """The nesting and the plain values of some arguments, without their tensors' contents."""
    if isinstance(value, torch.Tensor):
        return ["tensor", list(value.shape), list(value.stride())] if shapes else ["tensor"]
    if type(value) in (list, tuple):
        return [type(value).__name__, [encode(item, shapes) for item in value]]
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return ["dict", [[key, encode(item, shapes)] for key, item in value.items()]]
    if isinstance(value, float):
        return ["float", value.hex()]
    if value is None or isinstance(value, (bool, int, str)):
        return ["value", value]
    return ["other"]


def decode(tree: Any, tensors: Iterator[torch.Tensor], sample: Callable[[], Any]) -> Any:
    """Undoes `encode`. What it could not express is taken from the same place in `sample()`."""

    def child(key: Any, item: Any) -> Any:
        return decode(item, tensors, lambda: sample()[key])

    match tree:
        case ["tensor"]:
            return next(tensors)
        case ["tensor", shape, strides]:
            return next(tensors).as_strided(shape, strides)
        case ["list" | "tuple" as kind, items]:
            children = [child(index, item) for index, item in enumerate(items)]
            return children if kind == "list" else tuple(children)
        case ["dict", items]:
            return {key: child(key, item) for key, item in items}
        case ["float", text]:
            return float.fromhex(text)
        case ["value", value]:
            return value
    return map_tensors(sample(), lambda _: next(tensors))


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def extent(tensor: torch.Tensor) -> int:
    """Elements from the first that a tensor uses to the last."""
    if tensor.numel() == 0:
        return 0
    return 1 + sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))


def flat_view(tensor: torch.Tensor) -> torch.Tensor:
    """A tensor's memory, in the order in which it lies."""
    return tensor.as_strided((extent(tensor),), (1,))


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether it is a permutation of a contiguous tensor."""
    order = sorted(range(tensor.dim()), key=tensor.stride, reverse=True)
    return tensor.permute(order).is_contiguous()


def layout_of(tensor: torch.Tensor) -> Layout:
    size = extent(tensor) * tensor.element_size()
    return Layout(dtype_name(tensor.dtype), list(tensor.shape), list(tensor.stride()), size)


def dense_layout(shape: Iterable[int], dtype: torch.dtype) -> Layout:
    return layout_of(torch.empty(list(shape), dtype=dtype, device="meta"))


def raw(tensor: torch.Tensor) -> torch.Tensor:
    """Floats of a byte or less as that byte, since few operators take them."""
    small = tensor.is_floating_point() and tensor.element_size() == 1
    return tensor.view(torch.uint8) if small else tensor


def as_numbers(tensor: torch.Tensor) -> torch.Tensor:
    """In a type that arithmetic works on. A pair of 4-bit floats stays one code."""
    if tensor.dtype == torch.float4_e2m1fn_x2:
        return raw(tensor).float()
    narrow = tensor.is_floating_point() and tensor.element_size() <= 4
    return tensor.float() if narrow else tensor.double()


def as_real(tensor: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


def keys_in(value: Any) -> list[str]:
    if isinstance(value, dict):
        return list(dict.fromkeys([*map(str, value), *keys_in(list(value.values()))]))
    items = value if isinstance(value, (list, tuple)) else ()
    return list(dict.fromkeys(key for item in items for key in keys_in(item)))


def in_key_order(value: Any, keys: list[str]) -> Any:
    """With every dictionary in the order of `keys`. With none, the reference has no dictionary."""
    if not keys or not isinstance(value, (dict, list, tuple)):
        return value
    if not isinstance(value, dict):
        items = [in_key_order(item, keys) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    for key in value:
        if str(key) not in keys:
            raise KeyError(f"it returns `{key}`, where the reference has: {', '.join(keys)}")
    ordered = sorted(value, key=lambda key: keys.index(str(key)))
    return {key: in_key_order(value[key], keys) for key in ordered}


def outputs_of(result: Any, device: torch.device, keys: list[str]) -> list[Any]:
    """A call's results in order, with numbers and complex tensors as real tensors."""
    outputs = []
    for leaf in leaves(in_key_order(result, keys)):
        if isinstance(leaf, (bool, int, float)):
            outputs.append(torch.tensor(leaf, device=device))
        elif type(leaf) is torch.Tensor:
            outputs.append(as_real(leaf))
        elif leaf is not None:
            outputs.append(leaf)
    return outputs
