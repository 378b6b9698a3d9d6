"""Follows the reference's operators that depend on an input or a weight."""

import functools
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch.autograd.graph import GradientEdge, get_gradient_edge

from ..dispatch import Operation, OperationMode, has_memory, storage_address
from ..tensors import tensors_in
from ..work import norm_offset
from . import bounds
from .ablations import Ablation, Ablations, Cluster
from .places import Places, Site

# In the place of an operator: a loop; a part of an input, whose number is the goal's name; and the
# start of an input as the end of an output sees it.
LOOP, PART, MEMORY = "loop", "part", "memory"
# The operator by which Python reads a number, to branch on it or to compute with it.
ITEM = "_local_scalar_dense"
# By name, the share of a loop's iterations that run before it.
ITERATIONS = {"last iteration": 1.0, "second half": 0.5}
_SHORTEST_LOOP = 4
_OBSERVED_CALLS = 4


class Goal(NamedTuple):
    """Something that should change the result: one ablation at one site."""

    site: Site
    name: str


class Trace(OperationMode):
    def __init__(self, places: Places) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._places = places
        self._live: set[int] = set()
        self.calls: Counter[Site] = Counter()
        self.elements = 0
        self.largest = 0
        # The most standard deviations that a normalised mean lies from zero.
        self.offset = 0.0
        # Whether any operator's arguments can leave its range.
        self.checks = False

    def begin(self, subjects: list[torch.Tensor]) -> None:
        self._live = {storage_address(each) for each in subjects if has_memory(each)}

    def handle(self, operation: Operation) -> Any:
        self.settle()
        if operation.is_view:
            return operation.run()
        live = any(has_memory(t) and storage_address(t) in self._live for t in operation.reads())
        if live and operation.is_builtin:
            if bounds.applies(operation):
                self.checks = True
                bounds.check(operation)
            site = self._places.site_of(operation.name)
            self.calls[site] += 1
            result = self.visit(operation, site)
        else:
            result = operation.run()
        for tensor in filter(has_memory, operation.writes(result)):
            self.elements += tensor.numel()
            self.largest = max(self.largest, tensor.numel())
            if live:
                self._live.add(storage_address(tensor))
            elif not operation.is_mutating:
                self._live.discard(storage_address(tensor))
        self.offset = max(self.offset, norm_offset(operation, result))
        return result

    def is_idle(self) -> bool:
        """Whether it only keeps count."""
        return type(self) is Trace

    def settle(self) -> None:
        """Called when the last operator's result has its place in autograd's graph."""

    def visit(self, operation: Operation, site: Site) -> Any:
        return operation.run()


@dataclass
class Listed:
    is_decision: bool = True
    cluster: Cluster | None = None


class Listing(Trace):
    """Finds the goals, and where each input is first read."""

    def __init__(self, places: Places) -> None:
        super().__init__(places)
        self._goals: dict[Goal, Listed] = {}
        self.first_reads: dict[int, str] = {}
        self.numbers: dict[Site, float] = {}

    def begin(self, subjects: list[torch.Tensor]) -> None:
        super().begin(subjects)
        self._unread = {storage_address(t): n for n, t in enumerate(subjects) if has_memory(t)}

    def visit(self, operation: Operation, site: Site) -> Any:
        for tensor in filter(has_memory, operation.reads()):
            self.first_reads.setdefault(self._unread.get(storage_address(tensor), -1), site.place)
        if self.calls[site] > 1 or operation.is_random:
            return operation.run()
        ablations, result = Ablations(operation), operation.run()
        if site.operator == ITEM and isinstance(result, float):
            self.numbers[site] = result
            self._goals[Goal(site, "with another value")] = Listed()
        for each in ablations.of(tensors_in(result)):
            self._goals[Goal(site, each.name)] = Listed(each.is_decision, each.cluster)
        return result

    @functools.cached_property
    def loops(self) -> list[str]:
        return [site.loop for site, n in self.calls.items() if site.loop and n >= _SHORTEST_LOOP]

    def goals(self) -> dict[Goal, Listed]:
        return self._goals | {
            Goal(Site(LOOP, loop), name): Listed() for loop in self.loops for name in ITERATIONS
        }


@dataclass
class Shortfall:
    """The element of an argument that is nearest to a knot, and how far it has to go."""

    edge: GradientEdge | None
    like: torch.Tensor
    index: int
    distance: float


class Observing(Trace):
    """Notes how each ablation would change its own operator's result."""

    def __init__(
        self, places: Places, goals: Collection[Goal], aim: Goal | None, keeps: bool
    ) -> None:
        super().__init__(places)
        self._goals = set(goals)
        self._sites = {goal.site for goal in goals}
        self._keeps = keeps
        self._pending: list[tuple[Goal, torch.Tensor, torch.Tensor]] = []
        self.active: set[Goal] = set()
        self.changes: list[tuple[Goal, GradientEdge, torch.Tensor]] = []
        self._aim = aim
        self.shortfall: Shortfall | None = None

    def is_idle(self) -> bool:
        return all(site.operator in (PART, LOOP, MEMORY) for site in self._sites)

    def settle(self) -> None:
        pending, self._pending = self._pending, []
        for goal, result, change in pending:
            if result.grad_fn is not None:
                self.changes.append((goal, get_gradient_edge(result), change))

    def visit(self, operation: Operation, site: Site) -> Any:
        if site not in self._sites:
            return operation.run()
        if self.calls[site] > _OBSERVED_CALLS or site.operator == ITEM:
            self.active.update(goal for goal in self._goals if goal.site == site)
            self._sites.remove(site)
            return operation.run()
        first = operation.args[0]
        edge = get_gradient_edge(first) if getattr(first, "grad_fn", None) else None
        ablations, result = Ablations(operation), operation.run()
        results = tensors_in(result)
        for ablation in ablations.of(results):
            goal = Goal(site, ablation.name)
            if goal not in self._goals:
                continue
            change = (ablation.apply()[0].float() - results[0].float()).nan_to_num_(0, 1e4, -1e4)
            if change.any():
                self.active.add(goal)
                if self._keeps:
                    self._pending.append((goal, results[0], change.detach()))
            elif goal == self._aim and ablation.knot is not None:
                self.shortfall = _shortfall(edge, ablations.first.detach().float(), ablation)
        return result


def _shortfall(edge: GradientEdge | None, values: torch.Tensor, ablation: Ablation) -> Shortfall:
    assert ablation.knot is not None
    flat = values.reshape(-1)
    index = int(flat.argmax() if ablation.upwards else flat.argmin())
    beyond = ablation.knot + (1 if ablation.upwards else -1) * (abs(ablation.knot) or 1)
    return Shortfall(edge, values, index, beyond - float(flat[index]))


def _overwrite(result: Any, values: list[torch.Tensor]) -> None:
    for tensor, value in zip(tensors_in(result), values, strict=False):
        if tensor.shape == value.shape:
            tensor.copy_(value.clone())


class Ablating(Trace):
    def __init__(self, places: Places, goal: Goal, numbers: dict[Site, float]) -> None:
        super().__init__(places)
        self._goal, self._numbers = goal, numbers

    def visit(self, operation: Operation, site: Site) -> Any:
        if site != self._goal.site:
            return operation.run()
        if site in self._numbers:
            return self._numbers[site]
        ablations, result = Ablations(operation), operation.run()
        for ablation in ablations.of(tensors_in(result)):
            if ablation.name == self._goal.name:
                _overwrite(result, ablation.apply())
        return result


class Stalling(Trace):
    """Cuts a loop short: its later iterations repeat the results of the last one that ran."""

    def __init__(self, places: Places, goal: Goal, calls: Counter[Site]) -> None:
        super().__init__(places)
        self._last = {
            site: min(int(count * ITERATIONS[goal.name]), count - 1)
            for site, count in calls.items()
            if site.loop == goal.site.place and count >= _SHORTEST_LOOP
        }
        self._kept: dict[Site, list[torch.Tensor]] = {}

    def visit(self, operation: Operation, site: Site) -> Any:
        result = operation.run()
        if self.calls[site] == self._last.get(site):
            self._kept[site] = [each.clone() for each in tensors_in(result)]
        elif site in self._kept:
            _overwrite(result, self._kept[site])
        return result
