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
from .tensors import flat_view, layout_of, map_leaves, outputs_of, tensors_in

_SURVEYED_DRAWS = 3


def timed_call(model: Model, arguments: list[Any], device: torch.device) -> tuple[Any, float]:
    """The result, and the milliseconds that it took."""
    synchronize = torch.get_device_module(device).synchronize
    synchronize()
    start = time.perf_counter()
    result = model(*arguments)
    synchronize()
    return result, (time.perf_counter() - start) * 1e3


def _survey_inputs(problem: Problem) -> tuple[list[protocol.InputFacts], list[Structure]]:
    layouts: list[protocol.Layout] = []
    surveys: list[StructureSurvey] = []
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
    structures = [survey.result() for survey in surveys]
    positions = [n for n, argument in enumerate(arguments) for _ in tensors_in(argument)]
    facts = [
        protocol.InputFacts(layout, position, found.rigid, found.discrete)
        for layout, position, found in zip(layouts, positions, structures, strict=True)
    ]
    return facts, structures


def _bytes_of(tensor: torch.Tensor) -> torch.Tensor:
    return flat_view(tensor).view(torch.uint8)


class TaskSurvey:
    def __init__(
        self, problem: Problem, model: Model, weights: list[protocol.InitialTensor]
    ) -> None:
        inputs, self.structures = _survey_inputs(problem)
        device = problem.device
        on_gpu = device.type == "cuda"
        generators = [torch.default_generator, *(torch.cuda.default_generators[:1] * on_gpu)]
        called = copy.deepcopy(model)
        samples = []
        for _ in range(2):
            arguments = problem.draw(0)
            states = [generator.get_state() for generator in generators]
            if on_gpu:
                torch.cuda.reset_peak_memory_stats()
            held = torch.cuda.memory_allocated() if on_gpu else 0
            result, milliseconds = timed_call(called, arguments, device)
            peak = torch.cuda.max_memory_allocated() - held if on_gpu else 0
            outputs = outputs_of(result, device)
            if not outputs or not all(isinstance(output, torch.Tensor) for output in outputs):
                raise TypeError("the reference must return tensors or numbers")
            samples.append([o.reshape(-1)[:: o.numel() // 65536 | 1].double() for o in outputs])
        random = any(not g.get_state().equal(s) for g, s in zip(generators, states, strict=True))
        # The result's nesting, with whether each leaf is there.
        self.result_pattern = map_leaves(result, lambda leaf: leaf is not None)
        layouts = [layout_of(torch.empty(o.shape, dtype=o.dtype, device="meta")) for o in outputs]
        del result, outputs
        pairs = zip(tensors_in(arguments), tensors_in(problem.draw(0)), strict=True)
        self.facts = protocol.Surveyed(
            inputs=inputs,
            outputs=layouts,
            weights=weights,
            weight_bytes=sum(tensor.nbytes for tensor in held_tensors(model).values()),
            peak_bytes=peak,
            call_ms=milliseconds,
            draws_random=random,
            stateful=any(
                not torch.allclose(a, b, rtol=1e-2, atol=1e-3, equal_nan=True)
                for a, b in zip(*samples, strict=True)
            ),
            mutated_inputs=[not _bytes_of(used).equal(_bytes_of(new)) for used, new in pairs],
            exact_methods=list(METHODS),
        )
