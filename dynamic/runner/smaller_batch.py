"""Whether a model gives half of a batch the results that it gives them in the whole."""

from typing import Any

import torch

from .problem import Model
from .tensors import map_tensors, tensors_in

# Far above rounding, which another batch size may change.
_TOLERANCE = 0.05


def _halved(value: Any, batch: int) -> Any:
    def halve(tensor: torch.Tensor) -> torch.Tensor:
        if batch not in tensor.shape:
            return tensor
        return tensor.narrow(tensor.shape.index(batch), 0, batch // 2).contiguous()

    return map_tensors(value, halve)


def follows(model: Model, arguments: list[Any]) -> bool:
    """The batch is the first input's first dimension, and the first of that size elsewhere."""
    batch = len(tensors_in(arguments)[0])
    smaller = map_tensors(_halved(arguments, batch), torch.clone)
    with torch.no_grad():
        expected = [half.clone() for half in tensors_in(_halved(model(*arguments), batch))]
        results = tensors_in(model(*smaller))
    return batch > 1 and all(
        result.shape == wanted.shape
        and bool((result.float() - wanted.float()).abs().max() <= _TOLERANCE * wanted.abs().max())
        for result, wanted in zip(results, expected, strict=True)
    )
