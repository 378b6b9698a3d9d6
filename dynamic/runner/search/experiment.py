"""Runs the reference under a scenario, and measures what each goal adds to its result."""

import contextlib
import copy
import dataclasses
import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from .. import protocol
from ..construction import held_tensors
from ..dispatch import eagerly
from ..perturbation import jitter
from ..problem import Model, seed_generators
from ..protocol import ChangeKind, InputChange, Scenario
from ..surveyed_task import SurveyedTask
from ..tensors import as_numbers, map_tensors, tensors_in
from .ablations import Tensors, is_wide_float
from .gradients import Estimate, Subject, add_norms, steps_towards
from .places import Places
from .trace import (
    LOOP,
    MEMORY,
    PART,
    Ablating,
    Goal,
    Listing,
    Observing,
    Stalling,
    Trace,
)

# As the grader has them: an error below this share of the reference's movement, or below so many
# times its noise, is not wrong.
_APPROXIMATE_SHARE = 0.01
_NOISE_MARGIN = 8
_UNSTABLE_SHARE = 5e-3
_FLIPPED_SHARE = 0.02
# Further from zero, a variance in one pass loses too many digits.
_MAX_OFFSET = 100
_SHORTEST_MEMORY = 32
_MAX_HOST_ELEMENTS = 1 << 26
# What a call costs beyond its own time: for each operator, and for each element written.
_OPERATOR_MS = 0.1
_ELEMENT_MS = {"cpu": 2e-6, "cuda": 2e-8}


class Invalid(Exception):
    """The reference fails under the scenario, or is no authority there."""


@dataclass
class Baseline:
    scenario: Scenario
    draw: int
    outputs: Tensors
    allowed: list[float]
    trace: Trace


def _peak(tensor: torch.Tensor) -> float:
    return float(tensor.detach().nan_to_num(0, 0, 0).abs_().max()) if tensor.numel() else 0.0


def _distance(first: torch.Tensor, second: torch.Tensor) -> float:
    """For indices and codes, the share that differs."""
    if first.shape != second.shape or first.numel() == 0:
        return 0 if first.shape == second.shape else math.inf
    if not is_wide_float(first):
        return float((as_numbers(first) != as_numbers(second)).float().mean())
    if not first.isfinite().equal(second.isfinite()):
        return math.inf
    return _peak(as_numbers(first) - as_numbers(second))


class Experiment:
    def __init__(self, task: SurveyedTask, request: protocol.SearchReference) -> None:
        problem, weights = task.problem, task.weights
        self._problem, self._survey, self._weights = problem, task.survey, weights
        self._effects = task.effects
        self._request = request
        self.parts = list(request.parts)
        self._places = Places(problem.folder)
        self._model = problem.place(copy.deepcopy(weights.stock))
        self._changes: dict[str, protocol.WeightChange] = {}
        self._own: dict[int, Tensors] = {}
        # Counted and not measured, so that a search ends alike on every run.
        self.spent_ms = 0.0
        self.listing = Listing(self._places)
        self._own[0] = self._call(Scenario(), 0, self.listing)
        on_host = problem.device.type == "cpu"
        self.is_too_large = on_host and self.listing.largest > _MAX_HOST_ELEMENTS
        self._differentiates = not on_host or self.listing.elements < _MAX_HOST_ELEMENTS

    def _model_for(self, scenario: Scenario) -> Model:
        if scenario.weights != self._changes:
            held, stock = held_tensors(self._model), held_tensors(self._weights.stock)
            for name in self._changes:
                for holder in self._weights.varied[name].holders:
                    held[holder].copy_(stock[holder])
            self._changes = scenario.weights
            self._weights.edit(self._model, scenario.weights)
            varied = (self._weights.varied[name] for name in scenario.weights)
            self.spent_ms += sum(0.2 + each.elements * 2e-5 for each in varied)
        return copy.deepcopy(self._model) if self._survey.facts.stateful else self._model

    def _arguments(self, scenario: Scenario, draw: int) -> list[Any]:
        changes = [dataclasses.replace(each, seed=each.seed + draw) for each in scenario.inputs]
        return self._survey.inputs.perturbed(draw, changes)

    @contextlib.contextmanager
    def _tracing(self, model: Model, arguments: list[Any], trace: Trace) -> Iterator[None]:
        held = held_tensors(model)
        holders = (name for each in self._weights.varied.values() for name in each.holders)
        trace.begin([*tensors_in(arguments), *(held[name] for name in holders)])
        seed_generators(0, self._problem.device)
        # A fused transformer layer would hide its operators.
        fused = torch.backends.mha.get_fastpath_enabled()
        torch.backends.mha.set_fastpath_enabled(False)
        known = self.listing
        # A long loop of small operators runs many times faster unwatched.
        watched = not trace.is_idle() or known.checks or known.offset > 0 or bool(known.loops)
        try:
            with eagerly(), contextlib.ExitStack() as stack:
                if watched:
                    stack.enter_context(self._places.following(model))
                    stack.enter_context(trace)
                yield
            trace.settle()
        except torch.OutOfMemoryError:
            raise
        except Exception as error:
            raise Invalid(f"{type(error).__name__}: {error}") from error
        finally:
            torch.backends.mha.set_fastpath_enabled(fused)
            self.spent_ms += 1 + self._survey.facts.call_ms + _OPERATOR_MS * trace.calls.total()
            self.spent_ms += known.elements * _ELEMENT_MS[self._problem.device.type]

    def _call(
        self,
        scenario: Scenario,
        draw: int,
        trace: Trace,
        prepare: Callable[[Tensors], Any] = len,
    ) -> Tensors:
        model, arguments = self._model_for(scenario), self._arguments(scenario, draw)
        prepare(tensors_in(arguments))
        with self._tracing(model, arguments, trace):
            result = model(*arguments)
        return [each.clone() for each in self._effects(result, arguments)]

    def _allowed(self, scenario: Scenario, draw: int, outputs: Tensors) -> list[float]:
        """By output, the largest error that a review would not call wrong."""
        if draw not in self._own:
            self._own[draw] = self._call(Scenario(), draw, Trace(self._places))
        profile, changed = self._problem.profile, scenario != Scenario()
        allowed = []
        for output, own in zip(outputs, self._own[draw], strict=True):
            if not is_wide_float(output):
                allowed.append(_FLIPPED_SHARE if changed else 1 / max(output.numel(), 1))
                continue
            if output.isfinite().logical_not().sum() > 2 * own.isfinite().logical_not().sum():
                raise Invalid("its result is not finite")
            size = _peak(output)
            if changed:
                most = max(size / 5, 3 * profile.absolute_tolerance)
                moved = min(_APPROXIMATE_SHARE * _distance(output.detach(), own), most)
                allowed.append(max(self._request.resolution * size, moved, 1e-30))
            else:
                tolerance = profile.absolute_tolerance + profile.relative_tolerance * size
                allowed.append(max(tolerance, self._request.resolution * size / 3, 1e-30))
        return allowed

    def baseline(self, scenario: Scenario, draw: int) -> Baseline:
        trace = Trace(self._places)
        outputs = self._call(scenario, draw, trace)
        if trace.offset > max(_MAX_OFFSET, 2 * self.listing.offset):
            raise Invalid("a norm's argument is too far from zero")
        return Baseline(scenario, draw, outputs, self._allowed(scenario, draw, outputs), trace)

    def allow_for_noise(self, base: Baseline) -> None:
        def shake(tensors: Tensors) -> None:
            for tensor, found in zip(tensors, self._survey.inputs.structures, strict=False):
                jitter(tensor, found)

        shaken = self._call(base.scenario, base.draw, Trace(self._places), shake)
        for index, (output, other) in enumerate(zip(base.outputs, shaken, strict=True)):
            noise = _distance(output, other)
            size = _peak(output) if is_wide_float(output) else 1
            if noise > max(_UNSTABLE_SHARE, self._request.resolution / 2) * size:
                raise Invalid("it is unstable")
            base.allowed[index] = max(base.allowed[index], _NOISE_MARGIN * noise)

    def _part(self, goal: Goal) -> InputChange:
        return self.parts[int(goal.name)]

    def _ends(self, part: InputChange, outputs: Tensors) -> Tensors:
        """Of each output, the last eighth of its dimension that is as long as the part's."""
        size = self._survey.facts.inputs[part.input].layout.shape[part.dim]
        ends = []
        for output in outputs:
            dims = [dim for dim, each in enumerate(output.shape) if each == size]
            dim = min(dims, key=lambda dim: abs(dim - part.dim), default=None)
            end = (
                output.new_empty(0)
                if dim is None
                else output.narrow(dim, -part.length, part.length)
            )
            ends.append(end)
        return ends

    def find_memories(self, inputs: Collection[int]) -> list[int]:
        """Adds each start of an input whose NaN reaches an output's end to `parts`, by number."""
        numbers = []
        for index in inputs:
            for dim, size in enumerate(self._survey.facts.inputs[index].layout.shape):
                part = InputChange(index, dim, 0, size // 8)
                if size < _SHORTEST_MEMORY or not any(
                    map(torch.numel, self._ends(part, self._own[0]))
                ):
                    continue
                poisoned = Scenario([dataclasses.replace(part, kind=ChangeKind.POISON)])
                with contextlib.suppress(Invalid):
                    ends = self._ends(part, self._call(poisoned, 0, Trace(self._places)))
                    if any(is_wide_float(end) and end.isnan().any() for end in ends):
                        numbers.append(len(self.parts))
                        self.parts.append(part)
        return numbers

    def effect(self, base: Baseline, goal: Goal) -> tuple[float, float]:
        """How far the result moves without the goal: in allowed errors, and as a share."""
        scenario, trace = base.scenario, Trace(self._places)
        if goal.site.operator in (PART, MEMORY):
            erased = dataclasses.replace(self._part(goal), kind=ChangeKind.AFFINE, scale=0)
            scenario = Scenario([*scenario.inputs, erased], scenario.weights)
        elif goal.site.operator == LOOP:
            trace = Stalling(self._places, goal, base.trace.calls)
        else:
            trace = Ablating(self._places, goal, self.listing.numbers)
        try:
            outputs = self._call(scenario, base.draw, trace)
        except Invalid:
            return 1 / self._request.resolution, 1  # It cannot run without it.
        found = (0.0, 0.0)
        for output, other, allowed in zip(base.outputs, outputs, base.allowed, strict=True):
            size = max(_peak(output), 1e-30) if is_wide_float(output) else 1
            if goal.site.operator == MEMORY:
                output, other = self._ends(self._part(goal), [output, other])
            distance = min(_distance(output, other), 1e3 * size)
            found = max(found, (distance / allowed, min(distance / size, 1)))
        return found

    def estimate(self, scenario: Scenario, goals: Collection[Goal], aim: Goal | None) -> Estimate:
        # Ablating a part or a loop is the only way to tell whether it acts.
        opaque = {goal for goal in goals if goal.site.operator in (PART, LOOP, MEMORY)}
        self.spent_ms += len(goals) * self._goal_ms()
        if self._differentiates:
            try:
                estimate = self._differentiate(scenario, goals, aim)
                estimate.active |= opaque
                return estimate
            except (Invalid, RuntimeError) as error:
                if scenario != Scenario() and not isinstance(error, torch.OutOfMemoryError):
                    raise Invalid("it has no gradient there") from None
                self._differentiates = False
        trace = Observing(self._places, goals, aim, keeps=False)
        self._call(scenario, 0, trace)
        estimate = Estimate(trace.active | opaque)
        if trace.shortfall:
            estimate.steps = steps_towards(trace.shortfall, {}, len(self._survey.facts.inputs))
        return estimate

    def _goal_ms(self) -> float:
        elements = self.listing.elements / max(self.listing.calls.total(), 1)
        return 2 * _OPERATOR_MS + 4 * elements * _ELEMENT_MS[self._problem.device.type]

    def _differentiate(
        self, scenario: Scenario, goals: Collection[Goal], aim: Goal | None
    ) -> Estimate:
        model, given = self._model_for(scenario), self._arguments(scenario, 0)
        held, inputs = held_tensors(model), tensors_in(given)
        subjects: dict[Subject, torch.Tensor] = {
            index: each.requires_grad_() for index, each in enumerate(inputs) if is_wide_float(each)
        }
        for name, weight in self._weights.varied.items():
            if held[weight.holders[0]].requires_grad:
                subjects[name] = held[weight.holders[0]]
        trace, started = Observing(self._places, goals, aim, keeps=True), self.spent_ms
        with torch.enable_grad():
            # The reference may write to its inputs.
            arguments = map_tensors(given, torch.clone)
            with self._tracing(model, arguments, trace):
                result = model(*arguments)
            outputs = self._effects(result, arguments)
        self.spent_ms += self.spent_ms - started
        estimate = Estimate(trace.active)
        if trace.shortfall:
            estimate.steps = steps_towards(trace.shortfall, subjects, len(inputs))
        allowed = self._allowed(scenario, 0, outputs)
        parts = {goal: self._part(goal) for goal in goals if goal.site.operator == PART}
        add_norms(estimate, list(zip(outputs, allowed, strict=True)), trace, parts, subjects)
        return estimate
