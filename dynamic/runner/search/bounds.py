"""Raises where a GPU would assert, since a failed assertion ends the process."""

import torch

from ..dispatch import Operation

_INDEXING: tuple[str, ...] = (
    "index",
    "_index",
    "_unsafe_index",
    "embedding",
    "gather",
    "scatter",
    "take",
    "put",
)
_INDEXING += ("_embedding_bag", "nll_loss")
_PROBABILITIES = ("bernoulli", "binary_cross_entropy")


def _within(values: torch.Tensor, low: float, high: float) -> bool:
    return bool(((values >= low) & (values <= high)).all())


def _indexed(operation: Operation) -> list[tuple[torch.Tensor, int, int]]:
    """Each tensor of indices, with its lowest and highest valid value."""
    given, source = operation.named(), operation.args[0]
    if operation.name.startswith("nll_loss"):
        counted = given["target"][given["target"] != given["ignore_index"]]
        return [(counted, 0, source.shape[min(source.dim() - 1, 1)] - 1)]
    if "embedding" in operation.name and "indices" in given:
        return [(given["indices"], 0, len(source) - 1)]
    if isinstance(given.get("index"), torch.Tensor) and source.dim() > 0:
        size = source.shape[given["dim"]] if "dim" in given else source.numel()
        return [(given["index"], 0 if "dim" in given else -size, size - 1)]
    found, dim = [], 0
    for index in given["indices"] if isinstance(given.get("indices"), list) else ():
        mask = index is not None and index.dtype in (torch.bool, torch.uint8)
        if index is not None and not mask:
            found.append((index, -source.shape[dim], source.shape[dim] - 1))
        dim += index.dim() if mask else 1
    return found


def applies(operation: Operation) -> bool:
    if not operation.args or not isinstance(operation.args[0], torch.Tensor):
        return False
    named = operation.name in (*_PROBABILITIES, "multinomial", "_assert_async")
    return named or (operation.name.startswith(_INDEXING) and bool(_indexed(operation)))


def check(operation: Operation) -> None:
    source = operation.args[0]
    valid = all(_within(*each) for each in _indexed(operation))
    if operation.name in _PROBABILITIES:
        valid = all(_within(each, 0, 1) for each in operation.reads()[:2])
    elif operation.name == "multinomial":
        valid = _within(source, 0, torch.finfo(source.dtype).max) and bool(source.any(-1).all())
    elif operation.name == "_assert_async":
        valid = bool(source)
    if not valid:
        raise ValueError(f"an argument of {operation.name} is out of range")
