"""The runner that holds the task: it draws inputs and computes the right answers."""

import copy
import functools
import json
from typing import Any

import torch

from . import distribution, protocol, tensor_file, work
from .channel import Channel
from .exact import ExactModel
from .perturbation import jitter
from .problem import Model, seed_generators
from .protocol import Variant
from .replay import Replay, is_recordable
from .role import Role
from .settlement import Settlement
from .survey import TaskSurvey, random_states, timed_call
from .surveyed_task import SurveyedTask
from .tensors import (
    dense_layout,
    encode,
    extent,
    flat_view,
    layout_of,
    map_leaves,
    outputs_of,
    raw,
    tensors_in,
)
from .weights import Tensors, Weights


class Reference(Role):
    _survey: TaskSurvey
    _weights: Weights

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self._models: dict[Variant, Model] = {}
        self._exact: dict[tuple[Variant, str], ExactModel] = {}
        self._replays: dict[Variant, Replay] = {}
        self._before_round: Model | None = None
        self._idle_call: Model | None = None
        # Until a call has shown otherwise, the reference may have ties.
        self._decides = True
        self._weighed = distribution.Memory()

    def survey(self, request: protocol.Survey) -> protocol.Surveyed:
        torch.set_grad_enabled(False)
        self._weights = Weights(self.problem)
        self._models = dict.fromkeys([Variant.STOCK, Variant.CURRENT], self._weights.stock)
        self._survey = TaskSurvey(self.problem, self._weights)
        return self._survey.facts

    def release(self, request: protocol.Release) -> None:
        """Gives cached device memory back, for the supervisor or the submission to use."""
        if self.problem.device.type == "cuda":
            torch.cuda.empty_cache()
        self.dismiss_host_threads()

    def close(self, request: protocol.Close) -> None:
        """The last case's runner has been dropped, and this one waits for the next."""

    def _adopt(self, variant: Variant, model: Model) -> None:
        if model is not self._models.get(variant):
            self._exact = {key: exact for key, exact in self._exact.items() if key[0] != variant}
            self._replays.pop(variant, None)
        self._models[variant] = model

    def _replay_of(self, variant: Variant) -> Replay:
        if self._models[variant] is self._models[Variant.STOCK]:
            variant = Variant.STOCK
        if variant not in self._replays:
            self._replays[variant] = Replay(self._models[variant], self.problem.draw(0))
        return self._replays[variant]

    def record(self, request: protocol.Record) -> protocol.Recorded:
        """Times a replay of the stock model, if there is one that gives the same results."""
        model, arguments = self._models[Variant.STOCK], self.problem.draw(1)
        if not is_recordable(model, arguments):
            return protocol.Recorded()
        replay = self._replay_of(Variant.STOCK)
        replayed, milliseconds = timed_call(replay, arguments, self.problem.device)
        pairs = zip(tensors_in(replayed), tensors_in(model(*arguments)), strict=True)
        same = all(torch.allclose(a, b, rtol=1e-5, atol=0) for a, b in pairs)
        if not same or milliseconds > request.at_most_ms:
            self._replays.clear()
            return protocol.Recorded()
        return protocol.Recorded(milliseconds)

    def construct_reference(self, request: protocol.ConstructReference) -> protocol.TensorIndex:
        """Makes the current model, and packs what the submission needs to match it."""
        replaced: Tensors = {}
        model = self._models[Variant.STOCK]
        other_seed = request.seed != self.problem.profile.constructor_seed
        if request.changes or other_seed or self._survey.facts.stateful:
            model, replaced = self._weights.construct(request)
        self._adopt(Variant.CURRENT, model)
        self._before_round = None
        if self.problem.profile.state_dict and isinstance(model, torch.nn.Module):
            replaced = model.state_dict()
        return tensor_file.pack(replaced, self.descriptors[0])

    def edit_reference(self, request: protocol.EditReference) -> protocol.TensorIndex:
        """Changes weights of the current model after its construction."""
        model = copy.deepcopy(self._models[Variant.CURRENT])
        self._adopt(Variant.CURRENT, model)
        return tensor_file.pack(self._weights.edit(model, request.changes), self.descriptors[0])

    def sketch(self, request: protocol.Sketch) -> None:
        """A quick stand-in for a model constructed with these changes, for searches."""
        model = self.problem.place(copy.deepcopy(self._models[Variant.STOCK]))
        self._adopt(Variant.SKETCH, model)
        self._weights.edit(model, request.changes)

    def _draw(self, seed: int, changes: list[protocol.InputChange]) -> list[Any]:
        return self._survey.inputs.perturbed(seed, changes)

    def draw(self, request: protocol.Draw) -> protocol.Drawn:
        """Puts the inputs of a round in the arena."""
        drawn, facts = protocol.Drawn([], []), self._survey.facts
        for base, seed in zip(request.inputs, request.draws, strict=True):
            arguments = self._draw(seed, request.changes)
            tensors = tensors_in(arguments)
            for slot, tensor in zip(self.inputs_at(base), tensors, strict=True):
                raw(slot.as_strided((extent(tensor),), (1,))).copy_(raw(flat_view(tensor)))
            drawn.trees.append(json.dumps(encode(arguments, facts.ragged)))
            if facts.updated_inputs:
                drawn.layouts.append([layout_of(tensor) for tensor in tensors])
        self.synchronize()
        return drawn

    def _effects(self, result: Any, arguments: list[Any]) -> list[torch.Tensor]:
        given, facts = tensors_in(arguments), self._survey.facts
        outputs = outputs_of(result, self.problem.device, facts.keys)
        return outputs + [given[index] for index in facts.updated_inputs]

    def _store(self, result: Any, arguments: list[Any], base: int) -> list[protocol.Layout]:
        layouts = []
        for output, usual in zip(self._effects(result, arguments), self.plan.outputs, strict=True):
            layouts.append(dense_layout(output.shape, getattr(torch, usual.dtype)))
            slot = self.output_slot(base, len(layouts) - 1, layouts[-1])
            if slot is None:
                raise ValueError("the size of its output varies too widely")
            if slot.dtype == output.dtype:
                slot, output = raw(slot), raw(output)
            slot.copy_(output)
        return layouts

    def reference_round(self, request: protocol.ReferenceRound) -> protocol.Stored:
        current = Variant.CURRENT
        model = self._replay_of(current) if request.replay else self._models[current]
        calls = self.arguments_of(request.calls)
        if self._survey.facts.stateful:
            self._before_round = copy.deepcopy(model)
        results: list[Any] = []

        def call_each() -> bytes:
            results.extend([model(*arguments) for arguments in calls])
            return b""

        self.run_on_the_clock(request.seed, call_each)
        layouts = [
            self._store(result, arguments, call.outputs)
            for result, arguments, call in zip(results, calls, request.calls, strict=True)
        ]
        self.synchronize()
        return protocol.Stored(layouts)

    def smaller_batch(self, request: protocol.SmallerBatch) -> protocol.Answer:
        return self.try_smaller_batch(self._models[Variant.CURRENT])

    def idle_round(self, request: protocol.IdleRound) -> None:
        """A round with the least that a model can do, which measures the cost of a round itself."""
        if self._idle_call is None:
            token = torch.zeros(1, device=self.problem.device)
            self._idle_call = functools.partial(torch.nn.ReLU(), token)
        call = self._idle_call

        def call_once() -> bytes:
            call()
            return b""

        self.run_on_the_clock(0, call_once)

    def _expendable(self, variant: Variant) -> Model:
        """The model, or a copy if a call would change it."""
        model = self._models[variant]
        if not self._survey.facts.stateful:
            return model
        past = self._before_round if variant is Variant.CURRENT else None
        return copy.deepcopy(model if past is None else past)

    def evaluate(self, request: protocol.Evaluate) -> protocol.Evaluated:
        """One untimed call that leaves every model as it was."""
        variant, method, device = request.model, request.exact, self.problem.device
        model = holder = self._expendable(variant)
        if method:
            if self._survey.facts.stateful or (variant, method) not in self._exact:
                self._exact[variant, method] = ExactModel(model, method, self.problem.dtype)
            model = self._exact[variant, method]
            holder = model.model
        elif request.replay and variant is not Variant.SKETCH:
            model = self._replay_of(variant)
        arguments = self._draw(request.draw, request.changes)
        if request.jitter:
            for tensor, found in zip(
                tensors_in(arguments), self._survey.inputs.structures, strict=False
            ):
                jitter(tensor, found)
        seed_generators(request.seed, device)
        states = random_states(device)
        with self._weights.restoring(holder, request.restored):
            result, milliseconds = timed_call(model, arguments, device)
            layouts = self._store(result, arguments, request.output)
        self.synchronize()
        return protocol.Evaluated(milliseconds, random_states(device) != states, layouts)

    def count_work(self, request: protocol.CountWork) -> protocol.Work:
        return work.count(self._expendable(Variant.STOCK), self.problem.draw(0))

    def measure_strain(self, request: protocol.MeasureStrain) -> protocol.Strain:
        arguments = self._draw(request.draw, request.changes)
        return work.strain(self._expendable(request.model), arguments)

    def _task(self) -> SurveyedTask:
        return SurveyedTask(self.problem, self._survey, self._weights, self._effects)

    def search_reference(self, request: protocol.SearchReference) -> protocol.Searched:
        from .search.entry import search  # Every sandbox would otherwise spend time on it.

        return search(self._task(), request)

    def write_mutants(self, request: protocol.WriteMutants) -> protocol.Mutants:
        from .mutants.entry import Writer

        return Writer(self._task(), request).write()

    def _tensors_at(self, layouts: list[protocol.Layout]) -> list[torch.Tensor]:
        return [self.arena.tensor(layout.offset, layout, fresh=True) for layout in layouts]

    def _as_result(self, layouts: list[protocol.Layout]) -> Any:
        outputs = iter(self._tensors_at(layouts))
        return map_leaves(
            self._survey.result_pattern, lambda there: next(outputs) if there else None
        )

    def check(self, request: protocol.Check) -> protocol.Text:
        """Gives a copy of the submission's outputs to the task's own check."""
        call = request.call
        arguments = self._draw(call.draw, call.changes)
        seed_generators(call.seed, self.problem.device)
        return protocol.Text(
            self.problem.complaint(
                arguments, self._as_result(call.actual), self._as_result(call.expected)
            )
        )

    def _call_again(self, arguments: list[Any], seed: int) -> list[torch.Tensor]:
        seed_generators(seed, self.problem.device)
        return self._effects(self._expendable(Variant.CURRENT)(*arguments), arguments)

    def settle(self, request: protocol.Settle) -> protocol.Answer:
        if not self._decides:
            return protocol.Answer(False)
        call = request.call
        settlement = Settlement(
            self.problem.profile, self._tensors_at(call.actual), self._tensors_at(call.expected)
        )
        changed = settlement.settle(
            lambda: self._draw(call.draw, call.changes),
            lambda prepared: self._call_again(prepared, call.seed),
        )
        self._decides = settlement.decides or self.problem.profile.unordered
        self.synchronize()
        return protocol.Answer(changed)

    def weigh(self, request: protocol.Weigh) -> protocol.Plausibility:
        call = request.call
        # The submission knows its call's seed, and not the draw's.
        found = distribution.weigh(
            self.problem.profile,
            self._tensors_at(call.actual),
            self._tensors_at(call.expected),
            call.draw + 1,
            lambda seed: self._call_again(self._draw(call.draw, call.changes), seed),
            self._weighed,
        )
        self.synchronize()
        return found
