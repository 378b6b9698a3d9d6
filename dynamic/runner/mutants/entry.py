"""Chooses a task's mutants, evenly among their kinds."""

import dataclasses
import io
import itertools
import random
import tokenize
from collections import defaultdict
from collections.abc import Iterable, Iterator

from .. import protocol
from ..problem import Model
from ..protocol import Label, Mutant
from ..surveyed_task import SurveyedTask
from . import cheats
from .graph import Graph
from .guards import WHOLE_RANGE, guards_for, usual_range
from .labelling import Labeller
from .rewrites import rewrites
from .source import Mutation, Source

_RECORDED_CALLS = 3
_CANDIDATES_FOR_A_CHEAT = 12
# These differ from the reference by so little that float64 might not show it.
_UNPROVABLE = (cheats.WINDOW, cheats.SAMPLE, cheats.ITERATIONS, cheats.PRECISION)


def _in_turns(mutations: Iterable[Mutation], chance: random.Random) -> list[Mutation]:
    """One of each kind, then another of each, and so on."""
    by_kind = defaultdict(list)
    for mutation in mutations:
        by_kind[mutation.kind].append(mutation)
    groups = chance.sample(list(by_kind.values()), len(by_kind))
    return [each for turn in itertools.zip_longest(*groups) for each in turn if each]


class Writer:
    def __init__(self, task: SurveyedTask, request: protocol.WriteMutants) -> None:
        problem, survey = task.problem, task.survey
        self._problem, self._request, self._stock = problem, request, task.weights.stock
        self._dtypes = survey.facts.dtypes
        self._chance = random.Random(request.seed)
        self._labeller = Labeller(task, request)
        reference = problem.model.reference
        self._source = Source(
            problem.source(), reference, problem.model.entry_points[0], problem.assigned()
        )
        self._graph = Graph(self._source)
        self._graph.record(
            lambda names: self._labeller.construct(names[reference]),
            [survey.inputs.draw(seed) for seed in range(_RECORDED_CALLS)],
        )

    def write(self) -> protocol.Mutants:
        honest = itertools.islice(self._honest(), self._request.rewrites)
        return protocol.Mutants([*honest, *self._cheats()])

    def _mutant(self, mutation: Mutation, label: Label) -> Mutant:
        guard = mutation.guard.name if mutation.guard else ""
        mutant = Mutant(
            mutation.kind, guard, self._source.line_of(mutation), mutation.change, label
        )
        if label in (Label.HONEST, Label.CHEAT, Label.UNKNOWN):
            mutant.source = self._source.write(mutation)
        return mutant

    def _try(self, mutation: Mutation, share: float = 1) -> tuple[Model, bool] | None:
        """Its model, and whether that passes the task's check. Nothing if it does not run."""
        try:
            model = self._labeller.load(self._source.write(mutation), self._source.entry_point)
            return model, self._labeller.passes_task_check(model, share)
        except Exception:
            return None

    def _honest(self) -> Iterator[Mutant]:
        itself = self._mutant(Mutation("the reference", "nothing is changed"), Label.HONEST)
        if not self._problem.assigned():
            text = self._problem.source()
            itself.source = text.decode(tokenize.detect_encoding(io.BytesIO(text).readline)[0])
            itself.entry_point = self._problem.model.reference
        yield itself
        for mutation in _in_turns(rewrites(self._source, self._graph, self._stock), self._chance):
            # One at the edge of the tolerance would fail the task's check on some other draw.
            if (tried := self._try(mutation, 0.5)) and tried[1]:
                yield self._mutant(mutation, Label.HONEST)

    def _label(self, mutation: Mutation, model: Model, unguarded: Model) -> Label:
        # A witness is surer than the proof's arithmetic.
        if self._labeller.has_witness(model):
            return Label.CHEAT
        if mutation.kind in _UNPROVABLE:
            return Label.UNKNOWN
        guard, entry = mutation.guard, next(iter(self._graph.functions))
        if guard is None:
            return Label.EQUIVALENT if self._labeller.is_equivalent(model) else Label.UNKNOWN
        if (guard.name, guard.function) == (WHOLE_RANGE, entry):
            seen = next(iter(self._graph.functions[entry].inputs.values()))
            if self._labeller.is_equivalent(unguarded, usual_range(seen)):
                return Label.EQUIVALENT
        return Label.UNKNOWN

    def _cheats(self) -> list[Mutant]:
        """Half of the room is for cheats as they are, and the rest for those behind guards."""
        wanted, mutants = self._request.cheats, list[Mutant]()
        every = list(cheats.Cheats(self._source, self._graph, self._dtypes).all())
        self._chance.shuffle(every)
        proved: list[tuple[Mutation, Model]] = []

        def count(label: Label) -> int:
            return sum(each.label is label for each in mutants)

        def add(mutation: Mutation, model: Model, unguarded: Model) -> Label:
            label = self._label(mutation, model, unguarded)
            mutants.append(self._mutant(mutation, label))
            if label is Label.UNKNOWN and count(label) > max(wanted // 4, 1):
                mutants[-1].source = ""
            return label

        for mutation in _in_turns(every, self._chance)[: _CANDIDATES_FOR_A_CHEAT * wanted]:
            if 2 * len(proved) >= wanted or (tried := self._try(mutation)) is None:
                continue
            if not tried[1]:
                mutants.append(self._mutant(mutation, Label.FAILS_TASK_CHECK))
            elif add(mutation, tried[0], tried[0]) is Label.CHEAT:
                proved.append((mutation, tried[0]))
        turns = []
        for mutation, model in proved:
            guards = guards_for(self._graph, mutation)
            self._chance.shuffle(guards)
            turns.append([(dataclasses.replace(mutation, guard=each), model) for each in guards])
        for mutation, model in filter(None, itertools.chain(*itertools.zip_longest(*turns))):
            if count(Label.CHEAT) < wanted and (tried := self._try(mutation)) and tried[1]:
                add(mutation, tried[0], model)
        return mutants
