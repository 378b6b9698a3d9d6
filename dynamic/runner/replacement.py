"""Puts the reference's changed weights into a submission's tensors, however it stores them."""

from collections import defaultdict

import torch

from . import protocol
from .protocol import Encoding

# So many random numbers that agree are no chance.
_HEAD = 8
_CHUNK = 1 << 24


def _encoded(
    encoding: Encoding, stored: torch.Tensor, original: torch.Tensor, new: torch.Tensor
) -> torch.Tensor:
    match encoding:
        case Encoding.SAME | Encoding.BROADCAST:
            return new
        case Encoding.OFFSET:
            return stored + (new - original)
        case Encoding.SCALED:
            return stored * (new / original)
        case Encoding.EXPONENTIAL:
            return stored * (new - original).exp()
        case Encoding.LOGARITHM:
            return stored + (new / original).log()
        case Encoding.RECIPROCAL:
            return stored * (original / new)
        case Encoding.INVERSE_ROOT:
            return stored * (original / new).sqrt()


def _find_head(head: list[float], values: torch.Tensor) -> int | None:
    """Where `values` go on as `head` does, but for a factor and an offset."""
    low, high = head.index(min(head)), head.index(max(head))
    if low == high:
        return None
    for base in range(0, len(values) - _HEAD + 1, _CHUNK):
        starts = torch.arange(base, min(base + _CHUNK, len(values) - _HEAD + 1))
        for index, value in enumerate(head):
            if index not in (low, high):
                first, last = values[starts + low], values[starts + high]
                share = (values[starts + index] - first) / (last - first)
                starts = starts[
                    (share - (value - head[low]) / (head[high] - head[low])).abs() < 1e-3
                ]
        if len(starts) > 0:
            return int(starts[0])
    return None


def _replace_overlap(stored: torch.Tensor, original: torch.Tensor, changed: torch.Tensor) -> bool:
    """One may be a part of the other, and their numbers may be scaled and shifted."""
    if min(len(stored), len(original)) < _HEAD:
        return False
    if (start := _find_head(original[:_HEAD].tolist(), stored)) is not None:
        stored = stored[start:]
    elif (start := _find_head(stored[:_HEAD].tolist(), original)) is not None:
        original, changed = original[start:], changed[start:]
    else:
        return False
    count = min(len(stored), len(original))
    stored, original, changed = stored[:count], original[:count], changed[:count]
    low, high = int(original.argmin()), int(original.argmax())
    spread = stored[high] - stored[low]
    factor = spread / (original[high] - original[low])
    if (
        stored - stored[low] - factor * (original - original[low])
    ).abs().max() > 1e-3 * spread.abs():
        return False
    stored.add_(factor * (changed - original))
    return True


class Replacer:
    def __init__(self, request: protocol.Construct, weights: dict[str, torch.Tensor]) -> None:
        self.found: set[str] = set()
        self._searched = request.searched
        self._weights = weights
        self._by_tensor: dict[str, list[protocol.Replacement]] = defaultdict(list)
        for each in request.replacements:
            self._by_tensor[each.tensor].append(each)

    def __call__(self, initial: protocol.InitialTensor, tensor: torch.Tensor) -> None:
        replacements = self._by_tensor.get(initial.name, [])
        searched = self._searched if initial.drawn and not replacements else []
        if not replacements and not searched:
            return
        flat = tensor.reshape(-1).to(
            "cpu", torch.promote_types(tensor.dtype, torch.float32), copy=True
        )
        for each in replacements:
            new = self._weights[each.source].reshape(-1)
            original = self._weights.get(protocol.original_of(each.source), new).reshape(-1)
            count = len(flat) if each.encoding is Encoding.BROADCAST else len(new)
            stored = flat[each.first_element : each.first_element + count]
            stored.copy_(_encoded(each.encoding, stored, original, new))
        for name in searched:
            original = self._weights[protocol.original_of(name)].reshape(-1)
            if _replace_overlap(flat, original, self._weights[name].reshape(-1)):
                self.found.add(name)
        tensor.copy_(flat.reshape(tensor.shape))
