"""What both runners do alike, so that a round costs them the same."""

import ctypes
import gc
import json
import os
from collections.abc import Callable
from typing import Any

import torch

from . import protocol, smaller_batch
from .allocator import stir_heap
from .arena import Arena
from .channel import Channel
from .problem import Model, Problem, seed_generators
from .tensors import decode

_OMP_PAUSE_SOFT = 1


class Role:
    """Each public method that takes a request is an operation of the protocol."""

    problem: Problem
    arena: Arena
    plan: protocol.Attach

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.descriptors: list[int] = []
        self._sample_arguments: list[Any] | None = None
        self._latest_calls: list[protocol.Call] = []

    def open(self, request: protocol.Open) -> None:
        self.problem = Problem(request)

    def attach(self, request: protocol.Attach) -> None:
        self.plan = request
        self.arena = Arena(request, self.descriptors[0], self.problem.device)
        os.close(self.descriptors[0])

    def inputs_at(self, base: int, fresh: bool = False) -> list[torch.Tensor]:
        return [self.arena.tensor(base + slot.offset, slot, fresh) for slot in self.plan.inputs]

    def output_slot(self, base: int, index: int, layout: protocol.Layout) -> torch.Tensor | None:
        """An output's place in that shape and type, if there is room."""
        if index >= len(self.plan.outputs) or layout.bytes > self.plan.outputs[index].bytes:
            return None
        return self.arena.tensor(base + self.plan.outputs[index].offset, layout)

    def arguments_of(self, calls: list[protocol.Call], fresh: bool = False) -> list[list[Any]]:
        self._latest_calls = calls
        return [
            decode(json.loads(call.tree), iter(self.inputs_at(call.inputs, fresh)), self._sample)
            for call in calls
        ]

    def try_smaller_batch(self, model: Model) -> protocol.Answer:
        """With the inputs of the latest round."""
        arguments = self.arguments_of(self._latest_calls)[0]
        return protocol.Answer(smaller_batch.follows(model, arguments))

    def _sample(self) -> list[Any]:
        if self._sample_arguments is None:
            self._sample_arguments = self.problem.draw(0)
        return self._sample_arguments

    def synchronize(self) -> None:
        if self.problem.device.type == "cuda":
            torch.cuda.synchronize()

    def dismiss_host_threads(self) -> None:
        """Making weights starts OpenMP's pool, which each round on a GPU would stop and wake."""
        pause = getattr(ctypes.CDLL(None), "omp_pause_resource_all", None)
        if pause and self.problem.device.type == "cuda":
            pause(_OMP_PAUSE_SOFT)

    def run_on_the_clock(self, seed: int, work: Callable[[], bytes]) -> None:
        """Says "ready", waits for "go", does the work and says "done" with what it returns.

        Like a benchmark's closing event, it waits for the caller's stream alone.
        """
        on_gpu = self.problem.device.type == "cuda"
        seed_generators(seed, self.problem.device)
        if on_gpu:
            stream = torch.cuda.current_stream()
            finished = torch.cuda.Event()
            finished.record(stream)
            torch.cuda.synchronize()
        gc.disable()
        stir_heap()
        self.channel.send(protocol.Done())
        self.channel.await_go()
        places = b""
        try:
            places = work()
            if on_gpu:
                finished.record(stream)
                finished.synchronize()
        finally:
            self.channel.send_frame(places)
            self.channel.await_go()  # Nothing more runs until the outputs have been captured.
            gc.enable()
