"""Makes the expected outputs those of the right results that are nearest to the submission's."""

from collections.abc import Callable
from typing import Any

import torch

from .decisions import MAX_UNDETERMINED_SHARE, Deciding, Lean
from .dispatch import eagerly
from .protocol import Profile
from .tensors import as_numbers, raw

_RANDOM_TRIES = 12
# One flipped choice can change a whole row, however few rows there are.
_SPARED_ROWS = 4

Outputs = list[torch.Tensor]


def _is_index(tensor: torch.Tensor) -> bool:
    return tensor.dtype in (torch.int16, torch.int32, torch.int64)


def _same_members(actual: torch.Tensor, expected: torch.Tensor, pool: torch.Tensor) -> torch.Tensor:
    """By row, whether it holds what some right result holds, and mostly what the expected does."""

    def among(others: torch.Tensor) -> torch.Tensor:
        ordered = others.sort().values
        places = torch.searchsorted(ordered, actual.contiguous()).clamp(max=others.shape[-1] - 1)
        return ordered.gather(-1, places) == actual

    def variety(rows: torch.Tensor) -> torch.Tensor:
        return torch.stack([(rows.sort().values.diff() != 0).sum(-1), (rows < 0).sum(-1)], -1)

    mostly = (~among(expected)).sum(-1) <= max(1, MAX_UNDETERMINED_SHARE * actual.shape[-1])
    return among(pool).all(-1) & mostly & (variety(actual) == variety(expected)).all(-1)


class Settlement:
    def __init__(self, profile: Profile, actual: Outputs, expected: Outputs) -> None:
        self._profile = profile
        self._actual = actual
        self._expected = expected
        self.decides = False
        self._selects = False

    def _distance(self, index: int, candidate: torch.Tensor) -> torch.Tensor:
        """By element. It is zero within the tolerance."""
        actual, wanted = as_numbers(self._actual[index]), as_numbers(candidate)
        error = torch.where(
            (actual == wanted) | (actual.isnan() & wanted.isnan()),
            0,
            (actual - wanted).abs().nan_to_num(torch.inf),
        )
        if candidate.is_floating_point() and candidate.dtype != torch.float4_e2m1fn_x2:
            profile = self._profile
            allowed = (
                profile.absolute_tolerance
                + profile.relative_tolerance * wanted.abs().nan_to_num(0, 0, 0)
            )
            error.masked_fill_(error <= allowed / 2, 0)
        return error

    def _take(self, index: int, best: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
        if other.shape != best.shape:
            return best
        nearer = self._distance(index, other) < self._distance(index, best) / 4
        taken = torch.where(nearer, raw(other), raw(best))
        if best.element_size() == 1 and not self._selects:
            # A nudge can carry a code past its neighbour.
            actual = as_numbers(self._actual[index])
            between = (actual - as_numbers(best)) * (actual - as_numbers(other)) <= 0
            taken = torch.where(between, raw(self._actual[index]), taken)
        return taken.view(best.dtype)

    def settle(self, draw: Callable[[], list[Any]], call: Callable[[list[Any]], Outputs]) -> bool:
        """`call` gives the reference's outputs for some arguments. False if nothing changed."""
        indices = [index for index, each in enumerate(self._actual) if _is_index(each)]

        def run(lean: Lean | None, seed: int = 0) -> tuple[Deciding, Outputs]:
            arguments = draw()
            mode = Deciding(
                arguments,
                [self._actual[index] for index in indices],
                lean,
                seed << 20,
                self._profile.unordered,
            )
            with eagerly(), mode:
                outputs = call(arguments)
            return mode, [
                each.to(like.dtype) for each, like in zip(outputs, self._expected, strict=True)
            ]

        mode, guided = run(None)
        self.decides, self._selects = mode.decides, mode.selects
        if not mode.decides and not self._profile.unordered:
            return False
        if not mode.examined or [each.shape for each in guided] != [
            each.shape for each in self._expected
        ]:
            guided = self._expected
        # These are right or wrong as whole rows. Element by element, a repeated index would pass.
        proposed = {
            indices[each]
            for each in mode.examined
            if not self._profile.unordered and self._is_direct(indices[each], guided)
        }
        best, pools = list(guided), [[each] for each in guided]
        for seed, lean in enumerate([Lean.UP, Lean.DOWN, *[Lean.RANDOM] * _RANDOM_TRIES]):
            open_outputs = [
                i
                for i, each in enumerate(best)
                if i not in proposed and self._distance(i, each).any()
            ]
            if not open_outputs:
                break
            others = run(lean, seed)[1]
            for index in open_outputs:
                best[index] = self._take(index, best[index], others[index])
                if (
                    self._profile.unordered
                    and index in indices
                    and others[index].shape == best[index].shape
                ):
                    pools[index].append(others[index])
        changed = False
        for index, expected in enumerate(self._expected):
            settled = self._bounded(guided[index], best[index])
            # Indices that other outputs go with are in the order that the selection has adopted.
            alone = len(self._expected) == 1 or not mode.examined
            if self._profile.unordered and index in indices and expected.dim() > 0 and alone:
                same = _same_members(
                    self._actual[index], guided[index], torch.cat(pools[index], -1)
                )
                settled = torch.where(same[..., None], self._actual[index], guided[index])
            changed |= bool(
                (self._distance(index, settled) < self._distance(index, expected)).any()
            )
            raw(expected).copy_(raw(settled))
        return changed

    def _is_direct(self, index: int, guided: Outputs) -> bool:
        """Whether the proposal was heard, and did not only happen to have a selection's shape."""
        return not guided[index].equal(self._expected[index])

    @staticmethod
    def _bounded(base: torch.Tensor, settled: torch.Tensor) -> torch.Tensor:
        row = (
            base.shape[-1]
            if base.dim() > 1 and base.is_floating_point() and base.element_size() > 1
            else 1
        )
        limit = max(MAX_UNDETERMINED_SHARE * base.numel(), _SPARED_ROWS * row)
        return settled if (raw(settled) != raw(base)).sum() <= limit else base
