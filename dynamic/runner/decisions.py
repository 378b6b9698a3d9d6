"""Runs the reference with its ties broken, and its near ties rounded, in other valid ways."""

import enum
from typing import Any

import torch

from .dispatch import Operation, OperationMode, has_memory, storage_address
from .tensors import tensors_in

_SELECTIONS = ("topk", "sort", "argmax", "argmin", "max", "min")
_ROUNDINGS = ("round", "floor", "ceil", "trunc")
_COMPARISONS = ("gt", "ge", "lt", "le", "sign", "bucketize", "searchsorted")
# What float32 arithmetic in another order can change.
_LEAST_SLACK = 1e-5
# Keys that are nearly all alike would let any choice pass.
MAX_UNDETERMINED_SHARE = 0.25


class Lean(enum.IntEnum):
    DOWN = -1
    RANDOM = 0
    UP = 1


def _epsilon(tensor: torch.Tensor) -> float:
    wide_float = tensor.is_floating_point() and tensor.element_size() > 1
    return torch.finfo(tensor.dtype).eps if wide_float else 0


def _place_of_values(operation: Operation) -> int:
    return 1 if operation.name == "searchsorted" else 0


class Deciding(OperationMode):
    """Adopts the proposed indices wherever they are right too, and elsewhere leans one way."""

    def __init__(
        self,
        arguments: list[Any],
        proposals: list[torch.Tensor],
        lean: Lean | None,
        seed: int,
        unordered: bool,
    ) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        inputs = [each for each in tensors_in(arguments) if has_memory(each)]
        # No rounding has touched these, so only an exact tie leaves a choice.
        self._exact = {storage_address(each) for each in inputs}
        self._slack = max([_LEAST_SLACK, *map(_epsilon, inputs)])
        self._proposals = proposals
        self._lean = lean
        self._seed = seed
        self._unordered = unordered
        self.decides = False
        self.selects = False
        # The proposals that had the shape of some selection.
        self.examined: set[int] = set()

    def handle(self, operation: Operation) -> Any:
        first = operation.args[_place_of_values(operation)] if operation.args else None
        if operation.is_view or not isinstance(first, torch.Tensor) or not has_memory(first):
            return self._track(operation, operation.run(), False)
        exact = storage_address(first) in self._exact
        slack = 0 if exact or not first.is_floating_point() else max(self._slack, _epsilon(first))
        name = operation.name.rstrip("_")
        if name in _SELECTIONS and not operation.is_mutating and first.dim() > 0:
            return self._track(operation, self._select(operation, slack), False)
        target = operation.kwargs.get("dtype") if name == "_to_copy" else None
        narrows = target not in (None, torch.bool) and (
            target.itemsize == 1 or not target.is_floating_point
        )
        if slack and _epsilon(first) and (narrows or name in _ROUNDINGS + _COMPARISONS):
            self._nudge(operation, first, slack, relative=bool(target and target.is_floating_point))
        copies = name == "clone" or (
            name == "_to_copy" and (target or first.dtype).itemsize >= first.element_size()
        )
        return self._track(operation, operation.run(), exact and copies)

    def _track(self, operation: Operation, result: Any, exact: bool) -> Any:
        for tensor in [] if operation.is_view else filter(has_memory, operation.writes(result)):
            (self._exact.add if exact else self._exact.discard)(storage_address(tensor))
        return result

    def _nudge(
        self, operation: Operation, values: torch.Tensor, slack: float, relative: bool
    ) -> None:
        compares = operation.name in _COMPARISONS
        if not relative and not compares and values.equal(values.round()):
            return
        self.decides = True
        if self._lean is None:
            return
        size = values.float().abs().nan_to_num_(0, 0, 0)
        if not relative:
            # A sum that cancels keeps the rounding of its terms.
            size += (size > 0) * size.mean() * (1 if compares else _LEAST_SLACK / slack)
        lean = self._lean or self._uniform(values).sign()
        nudged = (values.float() + lean * slack * size).to(values.dtype)
        arguments = list(operation.args)
        arguments[_place_of_values(operation)] = (
            values.copy_(nudged) if operation.is_mutating else nudged
        )
        operation.args = tuple(arguments)

    def _select(self, operation: Operation, slack: float) -> Any:
        result, given = operation.run(), operation.named()
        paired = isinstance(result, tuple)
        if not (paired or operation.name.startswith("arg")) or (given.get("stable") and not slack):
            return result
        found = result[1] if paired else result
        if found.numel() == 0:
            return result
        self.decides = self.selects = True
        keys, dim = operation.args[0], given["dim"]
        flat, dim = (keys.reshape(-1), 0) if dim is None else (keys, dim % keys.dim())
        shape = [*flat.shape[:dim], -1, *flat.shape[dim + 1 :]]
        # With the selected dimension last.
        rows, chosen = flat.movedim(dim, -1), found.reshape(shape).movedim(dim, -1)
        values = rows.gather(-1, chosen).double()
        margin = slack * values.abs().nan_to_num_(0, 0, 0).amax(-1, keepdim=True)
        taken = chosen
        if self._lean is not None:
            shaken = self._shaken(rows, margin).movedim(-1, dim).reshape(keys.shape)
            operation.args = (shaken, *operation.args[1:])
            taken = (
                (operation.run()[1] if paired else operation.run()).reshape(shape).movedim(dim, -1)
            )
        any_order = self._unordered or given.get("sorted") is False
        for index, proposal in enumerate(self._proposals):
            if self._fits(proposal, found, chosen, operation.name):
                self.examined.add(index)
                proposed = proposal.reshape(shape).movedim(dim, -1).long()
                taken = torch.where(*_examine(rows, chosen, proposed, margin, any_order), taken)
        indices = taken.movedim(-1, dim).reshape(found.shape).contiguous()
        if not paired:
            return indices
        return flat.gather(dim, indices.reshape(shape)).reshape(found.shape), indices

    @staticmethod
    def _fits(proposal: torch.Tensor, found: torch.Tensor, chosen: torch.Tensor, name: str) -> bool:
        """A sort's indices may be cut short before they are returned."""
        count, rest = divmod(proposal.numel(), chosen.numel() // chosen.shape[-1])
        shorter = name == "sort" and proposal.dim() == found.dim() and 0 < count < chosen.shape[-1]
        return rest == 0 and (count == chosen.shape[-1] or shorter)

    def _uniform(self, like: torch.Tensor) -> torch.Tensor:
        """From -1 to 1."""
        self._seed += 1
        generator = torch.Generator(like.device).manual_seed(self._seed)
        return 2 * torch.rand(like.shape, generator=generator, device=like.device) - 1

    def _shaken(self, rows: torch.Tensor, margin: torch.Tensor) -> torch.Tensor:
        keys = rows.double()
        if self._lean:
            shift = self._lean * torch.linspace(
                -0.5, 0.5, rows.shape[-1], dtype=keys.dtype, device=rows.device
            )
            margin = 0 * margin
        else:
            shift = self._uniform(rows).double() / 2
        # Far below any step of a float32, and enough to order equal keys.
        return keys + shift * (margin + 1e-9 * keys.abs().nan_to_num_(0, 0, 0) + 1e-200)


def _examine(
    rows: torch.Tensor,
    chosen: torch.Tensor,
    proposed: torch.Tensor,
    margin: torch.Tensor,
    any_order: bool,
) -> tuple[torch.Tensor, torch.Tensor]:
    """By row, whether the proposal picks distinct elements of the right values; and all of it."""
    count, size = proposed.shape[-1], rows.shape[-1]
    valid = ((proposed >= 0) & (proposed < size)).all(-1, keepdim=True)
    proposed = proposed.clamp(0, size - 1)
    valid &= (proposed.sort().values.diff() != 0).all(-1, keepdim=True)
    if count < chosen.shape[-1]:
        ranks = (chosen.argsort() + count).scatter_(
            -1, proposed, torch.arange(count, device=rows.device).expand_as(proposed)
        )
        proposed = ranks.argsort()
    due, got = rows.gather(-1, chosen).double(), rows.gather(-1, proposed).double()
    if any_order:
        due, got = due.sort().values, got.sort().values
    equal = (due == got) | (due.isnan() & got.isnan())
    near = (due - got).abs() <= margin
    if (near & ~equal)[..., :count].sum() > max(
        4, MAX_UNDETERMINED_SHARE * equal[..., :count].numel()
    ):
        near = equal
    return valid & (equal | near).all(-1, keepdim=True), proposed
