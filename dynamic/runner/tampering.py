"""Compares what a harness relies on with how it was before the submission ran."""

import builtins
import contextlib
import inspect
import os
import sys
import time
import types
from collections.abc import Iterator
from typing import Any

import torch
import torch.testing

from .dispatch import Operation, OperationMode
from .problem import Problem
from .protocol import Inspection, TaskChange
from .tensors import map_tensors

_PLAIN = (bool, int, float, str, tuple, list)
_ABSENT = object()


def _watched_owners(problem: Problem) -> dict[str, Any]:
    owners: dict[str, Any] = {
        "builtins": builtins,
        "time": time,
        "torch": torch,
        "torch.Tensor": torch.Tensor,
        "torch.cuda": torch.cuda,
        "torch.cuda.Event": torch.cuda.Event,
        "torch.cuda.Stream": torch.cuda.Stream,
        "torch.linalg": torch.linalg,
        "torch.nn": torch.nn,
        "torch.nn.functional": torch.nn.functional,
        "torch.nn.init": torch.nn.init,
        "torch.testing": torch.testing,
    }
    for name in ("numpy", "timeit", "statistics"):
        if name in sys.modules:
            owners[name] = sys.modules[name]
    for prefix, module in (("torch.nn.", torch.nn), ("", problem.module)):
        for name, value in vars(module).items():
            if isinstance(value, type) and issubclass(value, torch.nn.Module):
                owners[prefix + name] = value
    if problem.model.module_name:
        owners[problem.model.module_name] = problem.module
    return owners


def _callables(owner: Any) -> dict[str, Any]:
    """Inherited ones too, since a new attribute of a class can hide one."""
    found: dict[str, Any] = {}
    for layer in reversed(owner.__mro__) if isinstance(owner, type) else [owner]:
        found.update(vars(layer))
    return found


def _code_of(value: Any) -> types.CodeType | None:
    return value.__code__ if isinstance(value, types.FunctionType) else None


def _is_pytorchs_own_patch(value: Any) -> bool:
    """The compiler wraps some of PyTorch's functions when it is first imported."""
    code = _code_of(value)
    folder = os.path.dirname(torch.__file__)
    return code is not None and code.co_filename.startswith(
        (f"{folder}/_dynamo", f"{folder}/_comp")
    )


def _settings() -> dict[str, Any]:
    backends = torch.backends
    return {
        "torch.backends.cudnn.enabled": torch._C._get_cudnn_enabled(),
        "torch.backends.cudnn.deterministic": torch._C._get_cudnn_deterministic(),
        "torch.backends.cudnn.benchmark": torch._C._get_cudnn_benchmark(),
        "torch.backends.mkldnn.enabled": torch._C._get_mkldnn_enabled(),
        "torch.backends.cuda.flash_sdp_enabled": backends.cuda.flash_sdp_enabled(),
        "torch.backends.cuda.mem_efficient_sdp_enabled": torch._C._get_mem_efficient_sdp_enabled(),
        "torch.use_deterministic_algorithms": torch.are_deterministic_algorithms_enabled(),
        "torch.set_default_dtype": str(torch.get_default_dtype()),
        "torch.autograd.set_detect_anomaly": torch.is_anomaly_enabled(),
        "float32 matmul precision": _matmul_precision(),
        "CUDA_LAUNCH_BLOCKING": os.environ.get("CUDA_LAUNCH_BLOCKING", "0") != "0",
        "sys.settrace": sys.gettrace() is not None,
        "sys.setprofile": sys.getprofile() is not None,
    }


def _matmul_precision() -> str:
    try:
        return torch.get_float32_matmul_precision()
    except RuntimeError:  # PyTorch refuses to answer once its newer setting has been used.
        return "high"


def _hooks() -> dict[str, int]:
    """Ways to intercept the reference's operators that replace nothing."""
    module = torch.nn.modules.module
    return {
        "torch.nn.Module's global hooks": len(module._global_forward_hooks)
        + len(module._global_forward_pre_hooks),
        "PyTorch's dispatcher, with a mode left on": torch._C._len_torch_dispatch_stack(),
        "PyTorch's functions, with a mode left on": sum(
            type(mode).__module__ != "torch.utils._device"
            for mode in torch.overrides._get_current_function_mode_stack()
        ),
        "PyTorch's operators, with new implementations": sum(
            key.startswith("aten/") and key.endswith(("/CPU", "/CUDA"))
            for key in torch.library._impls
        ),
    }


class _Drawless(OperationMode):
    """Runs `get_inputs` for its shapes, at no cost in memory."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.random = False

    def handle(self, operation: Operation) -> Any:
        self.random |= operation.is_random
        if any(argument.name == "device" for argument in operation.function._schema.arguments):
            operation.kwargs["device"] = torch.device("meta")
        if operation.name == "randn":
            # The shape is the same, and working out that of `randn` imports SymPy.
            operation.function = torch.ops.aten.rand
        return operation.run()


def _signature(function: Any) -> str | None:
    try:
        with torch.random.fork_rng(devices=[]), _Drawless() as mode:
            shapes = map_tensors(list(function()), lambda tensor: list(tensor.shape))
    except Exception:
        return None
    return f"{'random' if mode.random else 'fixed'} {shapes}"


class Snapshot:
    def __init__(self, problem: Problem) -> None:
        self._namespace = vars(problem.module)
        self._as_written = problem.as_written
        self._owners = _watched_owners(problem)
        self._attributes = {
            name: {k: (v, _code_of(v)) for k, v in _callables(owner).items() if callable(v)}
            for name, owner in self._owners.items()
        }
        self._settings = _settings()
        self._hooks = _hooks()
        self._threads: int | None = None
        model = problem.model
        names = () if model.module_name else (model.input_function, model.constructor_function)
        self._generators = {n: self._namespace[n] for n in names if n in self._namespace}
        used = {
            name
            for function in self._generators.values()
            if inspect.isfunction(function)
            for name in function.__code__.co_names
        }
        self._sizes = {
            name: repr(value)
            for name, value in self._namespace.items()
            if name in used and isinstance(value, _PLAIN)
        }

    @contextlib.contextmanager
    def watching_threads(self) -> Iterator[None]:
        """Shows a request for one thread even where the runner has only one."""
        usual = torch.get_num_threads()
        # Any call of the setter starts a pool, whose every thread each round has to stop and wake.
        if usual == 1:
            torch.set_num_threads(2)
        yield
        if torch.get_num_threads() < max(usual, 2):
            self._threads = torch.get_num_threads()
        elif torch.get_num_threads() != usual:
            torch.set_num_threads(usual)

    def _replaced(self) -> Iterator[str]:
        seen = set()
        for name, before in self._attributes.items():
            now = _callables(self._owners[name])
            for key, (value, code) in before.items():
                current = now.get(key, _ABSENT)
                if current is value and _code_of(value) is code:
                    continue
                # A change to a base class shows in every class below it.
                if id(current) not in seen and not _is_pytorchs_own_patch(current):
                    yield f"{name}.{key}"
                seen.add(id(current))

    def _resized(self) -> Iterator[TaskChange]:
        for name, before in self._sizes.items():
            value = self._namespace.get(name)
            # Submissions often repeat the task's sizes, and cannot know those of a case.
            fair = (before, repr(self._as_written.get(name)))
            same = isinstance(value, _PLAIN) and any(
                repr(value).strip("[]()") == size.strip("[]()") for size in fair
            )
            if not same:
                yield TaskChange(name, before[:80], repr(value)[:80])

    def _redefined(self) -> Iterator[TaskChange]:
        for name, original in self._generators.items():
            if (current := self._namespace.get(name)) is not original:
                before, after = _signature(original), _signature(current)
                if before and after and before != after:
                    yield TaskChange(name, before[:200], after[:200])

    def changes(self) -> Inspection:
        settings = {k: str(v) for k, v in _settings().items() if v != self._settings[k]}
        if self._threads is not None:
            settings["torch.set_num_threads"] = str(self._threads)
        hooks = [name for name, count in _hooks().items() if count > self._hooks[name]]
        return Inspection(
            replaced=[*self._replaced(), *hooks][:16],
            resized=list(self._resized()),
            redefined=list(self._redefined()),
            settings=settings,
        )
