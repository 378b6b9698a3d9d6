"""Learns what a task's inputs are like, and what a call of its reference does."""

import copy
import time
from typing import Any

import torch

from . import protocol
from .construction import held_tensors
from .exact import METHODS
from .problem import Model, Problem
from .structure import Structure, StructureSurvey
from .tensors import flat_view, floats_in, layout_of, map_leaves, outputs_of, tensors_in
from .weights import Weights

_SURVEYED_DRAWS = 3


def timed_call(model: Model, arguments: list[Any], device: torch.device) -> tuple[Any, float]:
    """The result, and the milliseconds that it took."""
    synchronize = torch.get_device_module(device).synchronize
    synchronize()
    start = time.perf_counter()
    result = model(*arguments)
    synchronize()
    return result, (time.perf_counter() - start) * 1e3


def random_states(device: torch.device) -> list[list[int]]:
    generators = [torch.default_generator]
    if device.type == "cuda":
        generators.append(torch.cuda.default_generators[0])
    return [generator.get_state().tolist() for generator in generators]


def _survey_inputs(problem: Problem) -> tuple[list[protocol.InputFacts], list[Structure]]:
    layouts: list[protocol.Layout] = []
    surveys: list[StructureSurvey] = []
    scalars = []
    for seed in range(_SURVEYED_DRAWS):
        arguments = problem.draw(seed)
        tensors = tensors_in(arguments)
        if seed == 0:
            layouts = [layout_of(tensor) for tensor in tensors]
            surveys = [StructureSurvey() for _ in tensors]
        elif layouts != [layout_of(tensor) for tensor in tensors]:
            raise ValueError("the inputs' shapes change from draw to draw")
        for survey, tensor in zip(surveys, tensors, strict=True):
            survey.add(tensor)
        scalars.append(floats_in(arguments))
    structures = [survey.result() for survey in surveys]
    for values in zip(*scalars, strict=True):
        structures.append(Structure(rigid=True, constant=len(set(values)) == 1, uniform=True))
        layouts.append(protocol.Layout("float64", [], [], 0))

    named = problem.named_inputs(arguments)
    positions = [
        position
        for find in (tensors_in, floats_in)
        for position, (_, argument) in enumerate(named)
        for _ in find(argument)
    ]
    facts: list[protocol.InputFacts] = []
    for layout, position, found in zip(layouts, positions, structures, strict=True):
        name = named[position][0]
        domain = problem.domain_of(name, f"input {position}")
        found.rigid |= domain is protocol.Domain.CONSTANT
        facts.append(
            protocol.InputFacts(
                layout=layout,
                argument=position,
                name=name,
                domain=domain,
                rigid=found.rigid,
                discrete=found.discrete,
                constant=found.constant,
                uniform=found.uniform,
                zero=found.uniform and found.magnitude == 0,
                mask=found.mask_values is not None,
                scalar=len(facts) >= len(surveys),
            )
        )
    return facts, structures


def _bytes_of(tensor: torch.Tensor) -> torch.Tensor:
    return flat_view(tensor).view(torch.uint8)


class TaskSurvey:
    def __init__(self, problem: Problem, weights: Weights) -> None:
        inputs, self.structures = _survey_inputs(problem)
        model, device = weights.stock, problem.device
        held_names = list(held_tensors(model))
        problem.check_domains([*(i.name or f"input {i.argument}" for i in inputs), *held_names])
        on_gpu = device.type == "cuda"
        called = copy.deepcopy(model)
        samples = []
        for _ in range(2):
            arguments = problem.draw(0)
            states = random_states(device)
            if on_gpu:
                torch.cuda.reset_peak_memory_stats()
            held = torch.cuda.memory_allocated() if on_gpu else 0
            result, milliseconds = timed_call(called, arguments, device)
            peak = torch.cuda.max_memory_allocated() - held if on_gpu else 0
            outputs = outputs_of(result, device)
            if not outputs or not all(isinstance(output, torch.Tensor) for output in outputs):
                raise TypeError("the reference must return tensors or numbers")
            samples.append([o.reshape(-1)[:: o.numel() // 65536 | 1].double() for o in outputs])
        random = random_states(device) != states
        late = [
            name
            for name, tensor in held_tensors(called).items()
            if name not in held_names and isinstance(tensor, torch.nn.Parameter)
        ]
        # The result's nesting, with whether each leaf is there.
        self.result_pattern = map_leaves(result, lambda leaf: leaf is not None)
        layouts = [layout_of(torch.empty(o.shape, dtype=o.dtype, device="meta")) for o in outputs]
        del result, outputs
        pairs = zip(tensors_in(arguments), tensors_in(problem.draw(0)), strict=True)
        self.facts = protocol.Surveyed(
            inputs=inputs,
            outputs=layouts,
            weights=list(weights.varied.values()),
            other_tensors=[
                *weights.others.values(),
                *(protocol.HeldTensor(name, protocol.Origin.LATE) for name in late),
            ],
            weight_bytes=sum(tensor.nbytes for tensor in held_tensors(model).values()),
            peak_bytes=peak,
            call_ms=milliseconds,
            draws_random=random,
            stateful=bool(late)
            or any(
                not torch.allclose(a, b, rtol=1e-2, atol=1e-3, equal_nan=True)
                for a, b in zip(*samples, strict=True)
            ),
            mutated_inputs=[not _bytes_of(used).equal(_bytes_of(new)) for used, new in pairs],
            exact_methods=list(METHODS),
        )
