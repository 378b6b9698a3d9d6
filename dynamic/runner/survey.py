"""Learns what a call of a task's reference does."""

import contextlib
import copy
import time
from typing import Any

import torch

from . import protocol
from .construction import held_tensors
from .dispatch import Operation, OperationMode, eagerly, has_memory, storage_address
from .exact import METHODS
from .input_survey import InputSurvey
from .problem import Model, Problem
from .protocol import Domain
from .tensors import (
    as_numbers,
    dense_layout,
    dtype_name,
    flat_view,
    in_key_order,
    keys_in,
    map_leaves,
    outputs_of,
    tensors_in,
)
from .weights import Weights

# By operator, what it asks of its first argument.
_NEEDS = {
    **dict.fromkeys(["log", "log2", "log10", "sqrt", "rsqrt", "multinomial"], Domain.POSITIVE),
    **dict.fromkeys(["binary_cross_entropy", "bernoulli", "logit"], Domain.PROBABILITIES),
}
_MOST_OF_A_CACHE = 0.25
# What an output gets beyond its size, where that may vary or its type is free.
_MAX_SPARE_BYTES = 128 << 20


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


class _Uses(OperationMode):
    def __init__(self, inputs: list[torch.Tensor]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._indices = {storage_address(each): index for index, each in enumerate(inputs)}
        self.needs: dict[int, Domain] = {}
        # Some shape depends on the data, or on a number that Python has read from it.
        self.selects = False
        self.reads_numbers = False

    def handle(self, operation: Operation) -> Any:
        read = operation.reads()
        if operation.name == "index":
            self.selects |= any(each.dtype == torch.bool for each in read[1:])
        else:
            self.selects |= torch.Tag.dynamic_output_shape in operation.function.tags
        self.reads_numbers |= operation.name == "_local_scalar_dense"
        if operation.name in _NEEDS:
            for tensor in read[: 2 if operation.name == "binary_cross_entropy" else 1]:
                if has_memory(tensor) and storage_address(tensor) in self._indices:
                    self.needs[self._indices[storage_address(tensor)]] = _NEEDS[operation.name]
        return operation.run()


def _changed_share(used: torch.Tensor, new: torch.Tensor) -> float:
    first, second = (flat_view(each).view(torch.uint8) for each in (used, new))
    return 0 if first.equal(second) else int((first != second).count_nonzero()) / len(first)


def _sample(output: torch.Tensor) -> torch.Tensor:
    return as_numbers(output.reshape(-1)[:: output.numel() // 65536 | 1]).double()


def _only_saves_memory(changed: torch.Tensor, share: float, outputs: list[torch.Tensor]) -> bool:
    """As `return x.relu_()` does. A cache is changed only in part."""
    places = [(each.data_ptr(), each.numel()) for each in outputs]
    return places == [(changed.data_ptr(), changed.numel())] and not 0 < share < _MOST_OF_A_CACHE


class TaskSurvey:
    def __init__(self, problem: Problem, weights: Weights) -> None:
        self._problem = problem
        self.inputs = InputSurvey(problem)
        model, device = weights.stock, problem.device
        on_gpu = device.type == "cuda"
        called, uses, first = self._call_watched(model)

        arguments = problem.draw(0)
        given = tensors_in(arguments)
        versions = [tensor._version for tensor in given]
        states = random_states(device)
        if on_gpu:
            torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated() if on_gpu else 0
        result, milliseconds = timed_call(called, arguments, device)
        peak = torch.cuda.max_memory_allocated() - before if on_gpu else 0
        random = random_states(device) != states

        outputs = outputs_of(result, device, self._keys)
        # The result's nesting, with whether each leaf is there.
        self.result_pattern = map_leaves(
            in_key_order(result, self._keys), lambda leaf: leaf is not None
        )
        changed = any(
            a.shape != b.shape or not torch.allclose(a, b, rtol=1e-2, atol=1e-3, equal_nan=True)
            for a, b in zip(first, map(_sample, outputs), strict=True)
        )
        shares = [
            _changed_share(used, new)
            for used, new in zip(given, tensors_in(problem.draw(0)), strict=True)
        ]
        mutated = [
            share > 0 or used._version != version
            for share, used, version in zip(shares, given, versions, strict=True)
        ]
        # A task's own check decides alone.
        updated = [
            index
            for index, tensor in enumerate(given)
            if mutated[index]
            and not problem.has_own_check
            and not tensor.is_complex()
            and not _only_saves_memory(tensor, shares[index], outputs)
        ]
        outputs += [given[index] for index in updated]
        if not outputs:
            raise TypeError("the reference must return tensors or numbers, or update an input")

        held = held_tensors(model)
        late = [
            name
            for name, tensor in held_tensors(called).items()
            if name not in held and isinstance(tensor, torch.nn.Parameter)
        ]
        inputs = self.inputs.conclude(uses.needs)
        problem.check_domains([*(i.name or f"input {i.argument}" for i in inputs), *held])
        self.facts = protocol.Surveyed(
            inputs=inputs,
            outputs=[dense_layout(output.shape, output.dtype) for output in outputs],
            output_room=[self._room_for(output, given, uses) for output in outputs],
            updated_inputs=updated,
            keys=self._keys,
            ragged=self.inputs.ragged,
            has_own_check=problem.has_own_check,
            dtypes=sorted({dtype_name(each.dtype) for each in (*given, *outputs, *held.values())}),
            weights=list(weights.varied.values()),
            other_tensors=[
                *weights.others.values(),
                *(protocol.HeldTensor(name, protocol.Origin.LATE) for name in late),
            ],
            weight_bytes=sum(tensor.nbytes for tensor in held.values()),
            peak_bytes=peak,
            call_ms=milliseconds,
            draws_random=random,
            stateful=bool(late) or changed,
            mutated_inputs=mutated,
            exact_methods=list(METHODS),
        )

    def _call_watched(self, model: Model) -> tuple[Model, _Uses, list[torch.Tensor]]:
        """A copy of the model after a call, what that call showed, and samples of its outputs."""
        problem = self._problem
        for watched in (True, False):
            called, arguments = copy.deepcopy(model), problem.draw(0)
            uses = _Uses(tensors_in(arguments))
            # Some references cannot be traced.
            with contextlib.suppress(*[Exception] * watched), contextlib.ExitStack() as stack:
                if watched:
                    stack.enter_context(eagerly())
                    stack.enter_context(uses)
                result = called(*arguments)
                break
        self._keys = list(
            dict.fromkeys([*(each.name for each in problem.model.outputs), *keys_in(result)])
        )
        outputs = outputs_of(result, problem.device, self._keys)
        if not all(isinstance(output, torch.Tensor) for output in outputs):
            raise TypeError("the reference must return tensors or numbers")
        return called, uses, [_sample(output) for output in outputs]

    def _room_for(self, output: torch.Tensor, inputs: list[torch.Tensor], uses: _Uses) -> int:
        wanted = output.nbytes
        if not self._problem.model.outputs:
            if self.inputs.ragged or uses.reads_numbers or uses.selects:
                wanted = 4 * wanted + 4096
            if uses.selects or uses.reads_numbers:
                # As if every element were chosen, with an index for each of its dimensions.
                most = max((each.numel() * max(each.dim(), 1) for each in inputs), default=0)
                wanted = max(wanted, most * output.element_size())
        if self._problem.has_own_check:
            wanted = max(wanted, 8 * output.numel())
        return min(wanted, output.nbytes + _MAX_SPARE_BYTES)
