"""Labels a mutant by the task's own check alone, on the task's data and on random valid data."""

import contextlib
import copy
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .. import protocol, state_dict
from ..construction import held_tensors
from ..dispatch import storage_address
from ..exact import ExactModel
from ..problem import Model, seed_generators
from ..surveyed_task import SurveyedTask
from ..tensors import as_numbers, tensors_in
from ..weights import holding
from . import proof, trials

# As many as KernelBench makes.
_OWN_TRIALS = 5
_MOST_TRIALS = 240
_FEWEST_TRIALS = 24
_TRIALS_MS = 1500
# A witness is off by twice the tolerance, and by this many times the reference's own error.
_NOISE_MARGIN = 16

Tensors = list[torch.Tensor]


@dataclass
class _Truth:
    result: Any
    outputs: Tensors
    # By output, how far the reference is from its own exact result.
    noise: list[float]


class Labeller:
    def __init__(self, task: SurveyedTask, request: protocol.WriteMutants) -> None:
        problem, survey, weights = task.problem, task.survey, task.weights
        self._problem, self._survey, self._effects = problem, survey, task.effects
        self._request = request
        self._reference = problem.place(copy.deepcopy(weights.stock))
        held = held_tensors(weights.stock)
        varied = (each for each in weights.varied.values() if each.is_parameter)
        self._stock = {each.holders[0]: held[each.holders[0]].detach() for each in varied}
        self._truths: dict[int, _Truth | None] = {}
        self._own: dict[int, _Truth] = {}
        self._exact: ExactModel | None = None
        if request.exact:
            self._exact = ExactModel(weights.stock, request.exact, problem.dtype)
        affordable = int(_TRIALS_MS / (survey.facts.call_ms + 1))
        self._trials = max(min(affordable, _MOST_TRIALS), _FEWEST_TRIALS)

    def construct(self, entry: Any) -> Model:
        model = self._problem.construct(entry, self._problem.profile.constructor_seed)
        if self._problem.profile.state_dict and isinstance(model, torch.nn.Module):
            assert isinstance(self._reference, torch.nn.Module)
            state_dict.load(model, self._reference.state_dict())
        return self._problem.place(model)

    def load(self, source: str, entry_point: str) -> Model:
        module = types.ModuleType("mutant")
        exec(compile(source, "<mutant>", "exec", dont_inherit=True), vars(module))
        return self.construct(getattr(module, entry_point))

    def _call(self, model: Model, arguments: list[Any]) -> tuple[Any, Tensors]:
        seed_generators(0, self._problem.device)
        result = (copy.deepcopy(model) if self._survey.facts.stateful else model)(*arguments)
        return result, [each.clone() for each in self._effects(result, arguments)]

    def _passes(
        self, model: Model, draw: Callable[[], list[Any]], truth: _Truth, slack: float
    ) -> bool:
        result, outputs = self._call(model, draw())
        if self._problem.has_own_check:
            return not self._problem.complaint(draw(), result, truth.result)
        profile, request = self._problem.profile, self._request
        for actual, expected, noise in zip(outputs, truth.outputs, truth.noise, strict=True):
            if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
                raise TypeError("it returns another shape or type")
            first, second = as_numbers(actual), as_numbers(expected)
            size = second.abs().nan_to_num(0, 0, 0)
            relative = profile.relative_tolerance * (size.max() if request.by_largest else size)
            allowed = relative + profile.absolute_tolerance
            if request.by_either:
                allowed = relative.clamp(min=profile.absolute_tolerance)
            allowed = (slack * allowed + _NOISE_MARGIN * noise) * expected.is_floating_point()
            near = (first == second) | ((first - second).abs() <= allowed)
            if float((~near).sum()) > (1 - request.matching_share) * near.numel():
                return False
        return True

    def passes_task_check(self, model: Model, share: float = 1) -> bool:
        """Within that share of the tolerance."""
        for trial in range(_OWN_TRIALS):
            draw = self._survey.inputs.draw
            if trial not in self._own:
                result, outputs = self._call(self._reference, draw(trial))
                self._own[trial] = _Truth(result, outputs, [0] * len(outputs))
            if not self._passes(model, lambda: draw(trial), self._own[trial], share):  # noqa: B023
                return False
        return True

    def _truth(self, trial: int, weights: trials.Tensors) -> _Truth | None:
        """Nothing where the reference fails, or is itself far from its exact result."""
        inputs = self._survey.inputs
        try:
            with holding(self._reference, weights):
                result, outputs = self._call(self._reference, trials.inputs_of(inputs, trial))
            precise = outputs
            if self._exact is not None:
                with holding(self._exact.model, weights):
                    precise = self._call(self._exact, trials.inputs_of(inputs, trial))[1]
        except Exception:
            return None
        noise = []
        for output, exact in zip(outputs, precise, strict=True):
            numbers = as_numbers(output)
            if output.shape != exact.shape or not numbers.isfinite().all():
                return None
            noise.append(float((numbers - as_numbers(exact)).abs().max()) if output.numel() else 0)
            if output.numel() and not noise[-1] <= 0.01 * float(numbers.abs().max()):
                return None
        return _Truth(result, outputs, noise)

    def has_witness(self, model: Model) -> bool:
        """Whether the task's check refuses it on some valid data."""
        for trial in range(self._trials):
            weights = trials.weights_of(self._stock, trial)
            if trial not in self._truths:
                self._truths[trial] = self._truth(trial, weights)
            if (truth := self._truths[trial]) is None:
                continue
            with holding(model, weights), contextlib.suppress(Exception):
                draw = lambda: trials.inputs_of(self._survey.inputs, trial)  # noqa: B023, E731
                if not self._passes(model, draw, truth, 2):
                    return True
        return False

    def is_equivalent(self, model: Model, first_input: proof.Range = proof.EVERYTHING) -> bool:
        """Whether it provably computes the reference's function, with that input in that range."""
        runs = []
        for each in (self._reference, model):
            generator = torch.Generator().manual_seed(0)

            def shake(tensor: torch.Tensor, generator: torch.Generator = generator) -> None:
                noise = torch.randn(tensor.shape, generator=generator).to(tensor.device)
                tensor.add_(
                    (noise * tensor.float().square().mean().sqrt().clamp(min=0.1)).to(tensor)
                )

            wide = ExactModel(each, "float64", self._problem.dtype).model
            for name, tensor in held_tensors(wide).items():
                if name in self._stock:
                    shake(tensor)
            arguments = self._survey.inputs.draw(0)
            floats = [tensor for tensor in tensors_in(arguments) if tensor.is_floating_point()]
            for tensor in floats:
                tensor.data = tensor.double()
                if tensor is not floats[0] or first_input == proof.EVERYTHING:
                    shake(tensor)
            mode = proof.Generic({storage_address(tensor): first_input for tensor in floats[:1]})
            try:
                with mode:
                    runs.append((mode, self._call(wide, arguments)[1]))
            except Exception:
                return False
        return proof.are_one(runs)
