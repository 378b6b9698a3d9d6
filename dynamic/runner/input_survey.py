"""Learns what a task's inputs are like from a few of its draws."""

import dataclasses
import itertools
from typing import Any

import torch

from . import domains, protocol
from .errors import UnusableTask
from .perturbation import perturb_input, perturbed_scalar
from .problem import Problem
from .protocol import ChangeKind, Domain
from .structure import Structure, StructureSurvey
from .tensors import flat_view, floats_in, layout_of, map_leaves, raw, tensors_in

_SURVEYED_DRAWS = 3
# Where shapes vary: the draws that are measured, and the room that is left above their largest.
_MEASURED_DRAWS = 16
_ROOM = 1.5
_MAX_REDRAWS = 64


def _layouts_of(arguments: list[Any]) -> list[protocol.Layout]:
    return [layout_of(tensor) for tensor in tensors_in(arguments)]


class InputSurvey:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._surveys: list[StructureSurvey] = []
        drawn, scalars = [], []
        for seed in range(_SURVEYED_DRAWS):
            arguments = problem.draw(seed)
            drawn.append(_layouts_of(arguments))
            if [each.dtype for each in drawn[-1]] != [each.dtype for each in drawn[0]]:
                raise UnusableTask("the number or the types of its inputs change between draws")
            self._surveys = self._surveys or [StructureSurvey() for _ in drawn[0]]
            for survey, tensor in zip(self._surveys, tensors_in(arguments), strict=True):
                survey.add(tensor)
            scalars.append(floats_in(arguments))
        self._layouts = drawn[0]
        self.ragged = any(each != drawn[0] for each in drawn)
        if self.ragged:
            drawn += [
                _layouts_of(problem.draw(seed)) for seed in range(_SURVEYED_DRAWS, _MEASURED_DRAWS)
            ]
        self._room = [
            each[0].bytes
            if all(other == each[0] for other in each)
            else int(max(other.bytes for other in each) * _ROOM) // 16 * 16 + 16
            for each in zip(*drawn, strict=True)
        ]
        self.structures = [survey.result() for survey in self._surveys]
        for values in zip(*scalars, strict=True):
            self.structures.append(
                Structure(
                    rigid=True,
                    constant=len(set(values)) == 1,
                    uniform=True,
                    non_negative=min(values) >= 0,
                    at_most_one=max(values) <= 1,
                )
            )
        named = problem.named_inputs(arguments)
        self._places = [
            (position, name)
            for find in (tensors_in, floats_in)
            for position, (name, argument) in enumerate(named)
            for _ in find(argument)
        ]
        self._find_sums(arguments)
        self._sparse = self._find_sparse_rows(tensors_in(arguments))

    def _find_sums(self, arguments: list[Any]) -> None:
        sizes = {size for tensor in tensors_in(arguments) for size in tensor.shape}
        for tensor, found in zip(tensors_in(arguments), self.structures, strict=False):
            if tensor.dim() == 1 and found.discrete and not tensor.is_floating_point():
                steady = found.total is not None and not found.constant
                found.sums_to_a_size = steady or int(tensor.sum()) in sizes

    def _find_sparse_rows(self, tensors: list[torch.Tensor]) -> set[int]:
        """Offsets, and indices that are distinct only within their segments, as in CSR."""
        found = set()
        for (first, offsets), (second, indices) in itertools.permutations(enumerate(tensors), 2):
            if not self.structures[first].offsets or indices.dtype not in (
                torch.int32,
                torch.int64,
            ):
                continue
            if indices.shape == (int(offsets.max()),) and not self.structures[second].distinct:
                segments = torch.repeat_interleave(offsets.flatten().diff())
                if len(torch.stack([segments, indices]).unique(dim=1).T) == len(indices):
                    found |= {first, second}
        return found

    def draw(self, seed: int) -> list[Any]:
        """The rare draw that is too large for the arena gives way to another."""
        for attempt in range(_MAX_REDRAWS):
            arguments = self._problem.draw(seed + attempt * 0x9E3779B1)
            layouts = _layouts_of(arguments)
            if not self.ragged and layouts == self._layouts:
                return arguments
            if self.ragged and all(
                each.bytes <= room for each, room in zip(layouts, self._room, strict=True)
            ):
                return arguments
        raise UnusableTask("the sizes of its inputs vary too widely between draws")

    def perturbed(self, seed: int, changes: list[protocol.InputChange]) -> list[Any]:
        arguments = self.draw(seed)
        tensors, scalars = tensors_in(arguments), floats_in(arguments)
        for change in changes:
            index, scalar = change.input, change.input - len(tensors)
            if change.kind is ChangeKind.REDRAW:
                other = self.draw(change.seed)
                if scalar >= 0:
                    scalars[scalar] = floats_in(other)[scalar]
                elif self.ragged and not tensors[index].is_floating_point():
                    raise ValueError("another draw's indices are for other shapes")
                else:
                    own, new = (
                        raw(flat_view(each[index])) for each in (tensors, tensors_in(other))
                    )
                    own[: len(new)].copy_(new[: len(own)])
            elif scalar >= 0:
                scalars[scalar] = perturbed_scalar(scalars[scalar], change, self.structures[index])
            else:
                perturb_input(tensors, self.structures, change)
        values = iter(scalars)
        changed: list[Any] = map_leaves(
            arguments, lambda leaf: next(values) if isinstance(leaf, float) else leaf
        )
        return changed

    def conclude(self, uses: dict[int, Domain]) -> list[protocol.InputFacts]:
        """`uses` has what the reference's operators ask of an input, by its index."""
        scalars = len(self.structures) - len(self._layouts)
        layouts = self._layouts + [protocol.Layout("float64", [], [], 0)] * scalars
        facts: list[protocol.InputFacts] = []
        for index, (layout, found) in enumerate(zip(layouts, self.structures, strict=True)):
            position, name = self._places[index]
            declared = self._problem.declaration_of(name, f"input {position}")
            domains.decide(
                name or f"input {position}", layout, found, declared, uses.get(index, Domain.ANY)
            )
            if index in self._sparse and found.domain is not Domain.CONSTANT:
                found.domain, found.rigid = Domain.ANY, True
            scalar = index >= len(self._layouts)
            found.rigid |= not scalar and self._has_twin(self._surveys[index])
            facts.append(
                protocol.InputFacts(
                    layout=dataclasses.replace(layout),
                    argument=position,
                    name=name,
                    domain=declared.kind,
                    kept=found.domain,
                    fixed_rows=found.fixed_rows,
                    remark=domains.remark_on(found),
                    room=0 if scalar else self._room[index],
                    rigid=found.rigid,
                    discrete=found.discrete,
                    constant=found.constant,
                    uniform=found.uniform,
                    zero=found.uniform and found.magnitude == 0,
                    mask=found.mask_values is not None,
                    scalar=scalar,
                )
            )
        domains.join_segments(layouts, self.structures)
        return facts

    def _has_twin(self, survey: StructureSurvey) -> bool:
        """The same numbers in another layout. A change to only one would leave the task."""
        telling = len(set(survey.extremes)) == _SURVEYED_DRAWS
        return telling and sum(other.extremes == survey.extremes for other in self._surveys) > 1
