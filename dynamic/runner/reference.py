"""The runner that holds the task: it draws inputs and computes the right answers."""

import copy
import functools
import time
from typing import Any

import torch

from . import parcel
from .births import Birth, BirthWatch, held_tensors
from .channel import Channel, Message
from .exact import METHODS, ExactModel
from .perturbation import jitter, perturb_input, perturbed_weight
from .problem import GpuModeProblem, Model, open_problem, seed_generators
from .replay import Replay, is_recordable
from .role import Role
from .structure import Structure, StructureSurvey
from .tensors import encode, flat_view, layout_of, map_leaves, outputs_of, tensors_in

_SURVEYED_DRAWS = 3


def _is_variance(birth: Birth) -> bool:
    return any(name.endswith("running_var") for name in birth.holders)


class Reference(Role):
    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self._models: dict[str, Model] = {}
        self._exact: dict[tuple[str, str], ExactModel] = {}
        self._replays: dict[str, Replay] = {}
        self._weights: dict[str, Birth] = {}
        self._structures: list[Structure] = []
        self._stateful = False
        self._before_round: Model | None = None
        self._result_pattern: Any = None
        self._idle_call: Model | None = None

    def open(self, request: Message) -> Message:
        """Loads the task and describes it."""
        self.problem = open_problem(request)
        torch.set_grad_enabled(False)
        model, births = self._build(self.problem.profile["constructor_seed"], {}, {})
        statistics = ("running_mean", "running_var") if self.problem.profile["eval"] else ()
        self._weights = {
            birth.name: birth
            for birth in births
            if birth.is_parameter or any(name.endswith(statistics) for name in birth.holders)
        }
        self._models = {"stock": model, "current": model}
        return {
            "inputs": self._survey_inputs(),
            **self._survey_call(copy.deepcopy(model)),
            "weights": [birth.describe() for birth in self._weights.values()],
            "weight_bytes": sum(tensor.nbytes for tensor in held_tensors(model).values()),
            "exact_methods": METHODS,
        }

    def _survey_inputs(self) -> list[Message]:
        layouts: list[Message] = []
        surveys: list[StructureSurvey] = []
        for seed in range(_SURVEYED_DRAWS):
            arguments = self.problem.draw(seed)
            tensors = tensors_in(arguments)
            if seed == 0:
                layouts = [layout_of(tensor) for tensor in tensors]
                surveys = [StructureSurvey() for _ in tensors]
            elif layouts != [layout_of(tensor) for tensor in tensors]:
                raise ValueError("the inputs' shapes change from draw to draw")
            for survey, tensor in zip(surveys, tensors, strict=True):
                survey.add(tensor)
        self._structures = [survey.result() for survey in surveys]
        positions = [n for n, argument in enumerate(arguments) for _ in tensors_in(argument)]
        return [
            {**layout, "argument": position, "rigid": found.rigid, "discrete": found.discrete}
            for layout, position, found in zip(layouts, positions, self._structures, strict=True)
        ]

    def _timed_call(self, model: Model, arguments: list[Any]) -> tuple[Any, float]:
        self.synchronize()
        start = time.perf_counter()
        result = model(*arguments)
        self.synchronize()
        return result, (time.perf_counter() - start) * 1e3

    def _survey_call(self, model: Model) -> Message:
        device = self.problem.device
        generator = torch.cuda.default_generators[0] if device.type == "cuda" else None
        generators = [torch.default_generator, *([generator] if generator else [])]
        results, milliseconds = [], 0.0
        for _ in range(2):
            arguments = self.problem.draw(0)
            states = [generator.get_state() for generator in generators]
            if device.type == "cuda":
                torch.cuda.reset_peak_memory_stats()
            held = torch.cuda.memory_allocated() if device.type == "cuda" else 0
            result, milliseconds = self._timed_call(model, arguments)
            peak = torch.cuda.max_memory_allocated() - held if device.type == "cuda" else 0
            outputs = outputs_of(result, device)
            if not outputs or not all(isinstance(output, torch.Tensor) for output in outputs):
                raise TypeError("the reference must return tensors or numbers")
            results.append([o.reshape(-1)[:: o.numel() // 65536 | 1].double() for o in outputs])
        random = any(not g.get_state().equal(s) for g, s in zip(generators, states, strict=True))
        self._stateful = any(
            not torch.allclose(a, b, rtol=1e-2, atol=1e-3, equal_nan=True)
            for a, b in zip(*results, strict=True)
        )
        self._result_pattern = map_leaves(result, lambda leaf: leaf is not None)
        layouts = [layout_of(torch.empty(o.shape, dtype=o.dtype, device="meta")) for o in outputs]
        del result, outputs
        pairs = zip(tensors_in(arguments), tensors_in(self.problem.draw(0)), strict=True)
        mutated = [
            not flat_view(used).view(torch.uint8).equal(flat_view(drawn).view(torch.uint8))
            for used, drawn in pairs
        ]
        return {
            "outputs": layouts,
            "call_ms": milliseconds,
            "peak_bytes": peak,
            "draws_random": random,
            "stateful": self._stateful,
            "mutated_inputs": mutated,
        }

    def release(self, request: Message) -> Message:
        """Gives cached device memory back, for the supervisor or the submission to use."""
        if self.problem.device.type == "cuda":
            torch.cuda.empty_cache()
        self.dismiss_host_threads()
        return {}

    def _build(
        self, seed: int, changes: Message, replaced: dict[str, torch.Tensor]
    ) -> tuple[Model, list[Birth]]:
        def replace(name: str, tensor: torch.Tensor) -> None:
            if name in changes:
                positive = _is_variance(self._weights[name])
                replaced[name] = perturbed_weight(tensor, changes[name], positive)
                tensor.copy_(replaced[name])

        with BirthWatch(replace) as watch:
            model = self.problem.construct(self.problem.reference(), seed)
        watch.attribute(model)
        return self.problem.place(model), watch.births

    def _adopt(self, name: str, model: Model) -> None:
        if model is not self._models.get(name):
            self._exact = {key: exact for key, exact in self._exact.items() if key[0] != name}
            self._replays.pop(name, None)
        self._models[name] = model

    def _replay_of(self, name: str) -> Replay:
        if self._models[name] is self._models["stock"]:
            name = "stock"
        if name not in self._replays:
            self._replays[name] = Replay(self._models[name], self.problem.draw(0))
        return self._replays[name]

    def record(self, request: Message) -> Message:
        """Times a replay of the stock model, if there is one that gives the same results."""
        model, arguments = self._models["stock"], self.problem.draw(1)
        if not is_recordable(model, arguments):
            return {}
        replayed, milliseconds = self._timed_call(self._replay_of("stock"), arguments)
        pairs = zip(tensors_in(replayed), tensors_in(model(*arguments)), strict=True)
        same = all(torch.allclose(a, b, rtol=1e-5, atol=0) for a, b in pairs)
        if not same or milliseconds > request["at_most_ms"]:
            self._replays.clear()
            return {}
        return {"milliseconds": milliseconds}

    def construct(self, request: Message) -> Message:
        """Makes the current model, and packs what the submission needs to match it."""
        seed, changes = request["seed"], request["changes"]
        replaced: dict[str, torch.Tensor] = {}
        model = self._models["stock"]
        if changes or self._stateful or seed != self.problem.profile["constructor_seed"]:
            model = self._build(seed, changes, replaced)[0]
        self._adopt("current", model)
        if self.problem.profile["state_dict"] and isinstance(model, torch.nn.Module):
            replaced = model.state_dict()
        return {"parcel": parcel.pack(replaced, self.descriptors[0])}

    def _edit(self, model: Model, changes: Message) -> dict[str, torch.Tensor]:
        held = held_tensors(model)
        edited = {}
        for name, change in changes.items():
            birth = self._weights[name]
            weight = flat_view(held[birth.holders[0]])
            edited[name] = perturbed_weight(weight, change, _is_variance(birth))
            for holder in birth.holders:
                flat_view(held[holder]).copy_(edited[name])
        return edited

    def edit(self, request: Message) -> Message:
        """Changes weights of the current model after its construction."""
        model = copy.deepcopy(self._models["current"])
        self._adopt("current", model)
        return {"parcel": parcel.pack(self._edit(model, request["changes"]), self.descriptors[0])}

    def sketch(self, request: Message) -> Message:
        """A quick stand-in for a model born with these changes, for the supervisor's searches."""
        self._adopt("sketch", self.problem.place(copy.deepcopy(self._models["stock"])))
        self._edit(self._models["sketch"], request["changes"])
        return {}

    def _draw(self, seed: int, changes: list[Message]) -> list[Any]:
        arguments = self.problem.draw(seed)
        tensors = tensors_in(arguments)
        for change in changes:
            perturb_input(tensors[change["input"]], change, self._structures[change["input"]])
        return arguments

    def draw(self, request: Message) -> Message:
        """Puts the inputs of a round in the arena."""
        trees = []
        for base, seed in zip(request["inputs"], request["draws"], strict=True):
            arguments = self._draw(seed, request["changes"])
            for slot, tensor in zip(self.inputs_at(base), tensors_in(arguments), strict=True):
                if slot.shape != tensor.shape:
                    raise ValueError("the inputs' shapes change from draw to draw")
                flat_view(slot).copy_(flat_view(tensor))
            trees.append(encode(arguments))
        self.synchronize()
        return {"trees": trees}

    def _store(self, result: Any, base: int) -> None:
        outputs = outputs_of(result, self.problem.device)
        for slot, output in zip(self.outputs_at(base), outputs, strict=True):
            if slot.shape != output.shape:
                raise ValueError("the outputs' shapes depend on the inputs' contents")
            slot.copy_(output)

    def round(self, request: Message) -> Message:
        model = self._replay_of("current") if request["replay"] else self._models["current"]
        calls = self.arguments_of(request)
        if self._stateful:
            self._before_round = copy.deepcopy(model)
        results: list[Any] = []

        def work() -> bytes:
            results.extend([model(*arguments) for arguments in calls])
            return b""

        self.run_on_the_clock(request["seed"], work)
        for result, base in zip(results, request["outputs"], strict=True):
            self._store(result, base)
        self.synchronize()
        return {}

    def smaller_batch(self, request: Message) -> Message:
        return self.try_smaller_batch(self._models["current"])

    def idle_round(self, request: Message) -> Message:
        """A round with the least that a model can do, which measures the cost of a round itself."""
        if self._idle_call is None:
            token = torch.zeros(1, device=self.problem.device)
            self._idle_call = functools.partial(torch.nn.ReLU(), token)
        call = self._idle_call

        def work() -> bytes:
            call()
            return b""

        self.run_on_the_clock(0, work)
        return {}

    def evaluate(self, request: Message) -> Message:
        """One untimed call that leaves every model as it was."""
        name, method = request["model"], request["exact"]
        model = self._models[name]
        if self._stateful:
            past = self._before_round if name == "current" else None
            model = copy.deepcopy(model if past is None else past)
        if method:
            if self._stateful or (name, method) not in self._exact:
                self._exact[name, method] = ExactModel(model, method, self.problem.dtype)
            model = self._exact[name, method]
        elif request["replay"] and name != "sketch":
            model = self._replay_of(name)
        arguments = self._draw(request["draw"], request["changes"])
        if request["jitter"]:
            for tensor, structure in zip(tensors_in(arguments), self._structures, strict=True):
                jitter(tensor, structure)
        seed_generators(request["seed"], self.problem.device)
        result, milliseconds = self._timed_call(model, arguments)
        self._store(result, request["output"])
        self.synchronize()
        return {"milliseconds": milliseconds}

    def check(self, request: Message) -> Message:
        """Gives a copy of the submission's outputs to the task's own check."""
        assert isinstance(self.problem, GpuModeProblem)
        slots = zip(self.outputs_at(request["output"]), request["strides"], strict=True)
        outputs = (slot.as_strided(slot.shape, strides) for slot, strides in slots)
        result = map_leaves(self._result_pattern, lambda there: next(outputs) if there else None)
        return {"complaint": self.problem.complaint(self.problem.draw(request["draw"])[0], result)}
