"""The runner that holds the submission. The supervisor believes nothing that it says."""

import _thread
import array
import contextlib
import os
import time
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from . import protocol, state_dict, tensor_file
from .audit import AuditLog
from .channel import Channel
from .construction import ConstructionWatch, held_tensors
from .device_trace import DeviceTrace, pins_cache
from .dispatch import OperationMode, eagerly
from .errors import NeedsGpu, NoEntryPoint, has_gpu_code
from .fresh_memory import FreshMemory
from .problem import Model, execute, write_bundle
from .provenance import Provenance
from .replacement import Replacer
from .role import Role
from .tampering import Snapshot
from .tensors import dense_layout, flat_view, is_dense, layout_of, outputs_of, raw, tensors_in


class Candidate(Role):
    _replacer: Replacer
    _construction: ConstructionWatch

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self._entry: Any = None
        self._model: Model | None = None
        self._snapshot: Snapshot | None = None
        self._audit: AuditLog | None = None
        self._provenance = Provenance()
        self._constructed_tensors = 0
        self._passes_destinations = False
        self._builds_late = False
        # The outputs of the last round stay allocated while the supervisor reads them.
        self._outputs: list[list[Any]] = []
        self._reuses_outputs = False
        self._spilled = False
        self._stand_in: protocol.StandIn | None = None

    def load(self, request: protocol.Load) -> protocol.Loaded:
        """Runs the submission's file, which is where it builds its kernels."""
        path = write_bundle(request.submission, "submission")
        folder = os.path.join(os.environ["HOME"], "submission")
        os.chdir(os.path.dirname(path))
        os.environ.update(request.variables)
        if request.without_gpu and has_gpu_code(folder):
            raise NeedsGpu("it has GPU kernels")
        module = self.problem.submission_module()
        self._snapshot = Snapshot(self.problem)
        self._audit = AuditLog(folder)
        with self._snapshot.watching_threads():
            execute(path, module)
        names = [request.entry_point] if request.entry_point else self.problem.model.entry_points
        inherited = {self.problem.model.reference: self.problem.reference}
        defined = [n for n in names if getattr(module, n, None) not in (None, inherited.get(n))]
        if not defined:
            raise NoEntryPoint("it does not define " + " or ".join(f"`{n}`" for n in names))
        self._entry = getattr(module, defined[0])
        self._passes_destinations = request.destination_passing
        code = getattr(getattr(self._entry, "forward", self._entry), "__code__", None)
        if code is None or not code.co_filename.startswith(folder):
            return protocol.Loaded()
        return protocol.Loaded(os.path.relpath(code.co_filename, folder), code.co_firstlineno)

    def rehearse(self, request: protocol.Rehearse) -> None:
        """Constructs a model only so that whatever it compiles gets compiled."""
        self.problem.construct(self._entry, request.seed)

    def construct(self, request: protocol.Construct) -> protocol.Constructed:
        assert self._snapshot is not None
        weights = tensor_file.unpack(request.index, self.descriptors[0])

        self._replacer = Replacer(request, weights)
        self._construction = ConstructionWatch(self._replacer)
        self._builds_late = request.builds_late
        with self._snapshot.watching_threads(), torch.no_grad(), self._construction:
            model = self.problem.construct(self._entry, request.seed)
        self._construction.attribute(model)
        if self.problem.profile.state_dict and isinstance(model, torch.nn.Module):
            state_dict.load(model, weights)
        self._model = self.problem.place(model)
        self._constructed_tensors = len(held_tensors(self._model))
        self.dismiss_host_threads()
        return self._constructed()

    def _constructed(self) -> protocol.Constructed:
        return protocol.Constructed(self._construction.tensors, sorted(self._replacer.found))

    def _finish_constructing(self, *arguments: Any) -> Any:
        """A first call, in which it builds layers."""
        assert self._model is not None
        self._construction.resume(self._model, tensors_in(arguments))
        with self._construction:
            result = self._model(*arguments)
        self._construction.attribute(self._model)
        return result

    def edit(self, request: protocol.Edit) -> None:
        """Changes weights in place, as an optimiser would."""
        weights = tensor_file.unpack(request.index, self.descriptors[0])
        held = held_tensors(self._model)
        with torch.no_grad():
            for holder, source in request.holders.items():
                view = self._construction.in_initial_order(holder, held[holder])
                if view.numel() != weights[source].numel():
                    raise ValueError(f"`{holder}` is only a part of a weight")
                view.copy_(weights[source].reshape(view.shape))

    def _release_outputs(self) -> None:
        last = self._outputs[-1] if self._outputs else []
        heap = self.arena.address + self.plan.heap_offset
        storages = [
            StorageWeakRef(output.untyped_storage())
            for output in last
            if type(output) is torch.Tensor and output.data_ptr() >= heap
        ]
        del last
        self._outputs = []
        self._reuses_outputs |= not all(storage.expired() for storage in storages)

    def _expose(self, result: Any, spill: int, copy: bool, places: "array.array[int]") -> list[Any]:
        """Makes sure that a call's outputs lie densely in the arena, and notes where."""
        outputs = outputs_of(result, self.problem.device, self.plan.keys)
        for index, output in enumerate(outputs):
            if type(output) is not torch.Tensor:
                outputs[index] = output = self._unwrap(output)
                if output is None:
                    places.append(-1)
                    continue
            offset = output.data_ptr() - self.arena.address
            if copy or not 0 <= offset < self.arena.size or not _is_packed(output):
                slot = self.output_slot(spill, index, dense_layout(output.shape, output.dtype))
                if slot is not None and not output.is_meta and slot.data_ptr() != output.data_ptr():
                    raw(slot).copy_(raw(output))
                    outputs[index] = slot
                    offset = slot.data_ptr() - self.arena.address
                    self._spilled = True
            places.append(offset)
        return outputs

    def _unwrap(self, output: Any) -> torch.Tensor | None:
        """The memory behind a tensor subclass, reached without running any of its code."""
        if type(output) is not torch.nn.Parameter:
            imitates = hasattr(type(output), "__torch_function__")
            self._stand_in = protocol.StandIn(type(output).__name__, imitates)
        if not isinstance(output, torch.Tensor):
            return None
        with torch._C.DisableTorchFunction():
            if torch._C._dispatch_keys(output).has(torch._C.DispatchKey.Python):
                return None
            return torch.Tensor.as_subclass(output, torch.Tensor)

    def _destinations(self, base: int) -> list[torch.Tensor]:
        """Buffers for a call's outputs, made ready off the clock."""
        buffers = []
        for slot in self.plan.outputs[: self.plan.returned]:
            layout = dense_layout(slot.shape, getattr(torch, slot.dtype))
            buffers.append(self.arena.tensor(base + slot.offset, layout))
            # Every bit set is NaN, or no valid index.
            flat_view(buffers[-1]).view(torch.uint8).fill_(
                0 if self.problem.model.zeroes_destinations else 0xFF
            )
        return buffers

    def _writing_to_destinations(self, *arguments: Any) -> Any:
        assert self._model is not None
        self._model(*arguments)
        return (
            arguments[-1]
            if self.plan.returned == 1
            else arguments[len(arguments) - self.plan.returned :]
        )

    def submission_round(self, request: protocol.SubmissionRound) -> protocol.Account:
        assert self._model is not None
        late, self._builds_late = self._builds_late, False
        model = self._finish_constructing if late else self._model
        self._release_outputs()
        inputs = self.arguments_of(request.calls, request.new_tensor_objects)
        if self._passes_destinations:
            model = self._writing_to_destinations
            for given, call in zip(inputs, request.calls, strict=True):
                given += self._destinations(call.outputs)
        calls = [(given, call.outputs) for given, call in zip(inputs, request.calls, strict=True)]
        # A later call of the round would overwrite a buffer that the model keeps.
        copy = self._reuses_outputs and len(calls) > 1
        watcher = self._watcher(request.watch, calls[0][0])
        self._stand_in = None
        self._spilled = False
        threads = [_thread._count()]
        start, size = self.arena.address, 0 if copy else self.arena.size

        def work() -> bytes:
            places = array.array("q")
            for arguments, spill in calls:
                if watcher is None:
                    result = model(*arguments)
                else:
                    mode = isinstance(watcher, OperationMode)
                    with eagerly() if mode else contextlib.nullcontext(), watcher:
                        result = model(*arguments)
                    updates = self.plan.returned < len(self.plan.outputs)
                    watcher.finish([result, arguments] if updates else result)
                # The usual case is spelt out, because a short kernel's time is the host's.
                usual = type(result) is torch.Tensor and result.is_contiguous()
                if usual and not (result.is_complex() or result.is_neg()):
                    offset = result.data_ptr() - start
                    if 0 <= offset < size:
                        places.append(offset)
                        self._outputs.append([result])
                        continue
                self._outputs.append(self._expose(result, spill, copy, places))
            threads.append(_thread._count())
            return places.tobytes()

        with torch.no_grad():
            self.run_on_the_clock(request.seed, work)
        self.synchronize()
        account = protocol.Account(
            outputs=[[_describe(output) for output in outputs] for outputs in self._outputs],
            stand_in=self._stand_in,
            copied=self._spilled,
            new_threads=threads[1] - threads[0],
            constructed=self._constructed() if late else None,
        )
        if watcher:
            watcher.report(account)
        return account

    def _watcher(self, watch: protocol.Watch, arguments: list[Any]) -> Any:
        if watch in (protocol.Watch.ZEROED_MEMORY, protocol.Watch.POISONED_MEMORY):
            return FreshMemory(poison=watch is protocol.Watch.POISONED_MEMORY)
        if watch is protocol.Watch.PROVENANCE:
            return self._provenance.begin(arguments, self._model)
        return DeviceTrace() if watch is protocol.Watch.DEVICE else None

    def smaller_batch(self, request: protocol.SmallerBatch) -> protocol.Answer:
        assert self._model is not None
        return self.try_smaller_batch(self._model)

    def linger(self, request: protocol.Linger) -> None:
        """Lets anything that the last call left running come to its end."""
        time.sleep(request.seconds)
        self.synchronize()

    def inspect(self, request: protocol.Inspect) -> protocol.Inspection:
        seen = self._snapshot.changes() if self._snapshot else protocol.Inspection()
        seen.events = self._audit.events if self._audit else []
        seen.late_tensors = len(held_tensors(self._model)) > self._constructed_tensors
        if self._model is not None and self.problem.device.type == "cuda":
            with contextlib.suppress(RuntimeError):  # After a CUDA fault.
                seen.pins_cache = pins_cache()
        return seen


def _is_packed(tensor: torch.Tensor) -> bool:
    return (tensor.is_contiguous() or is_dense(tensor)) and not tensor.is_neg()


def _describe(output: torch.Tensor | None) -> protocol.Layout | None:
    return None if output is None else layout_of(output)
