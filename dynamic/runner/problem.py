"""The task formats, behind one interface."""

import ast
import base64
import contextlib
import json
import os
import sys
import types
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch

from . import case_arguments
from .channel import Message
from .dispatch import Operation, OperationMode, has_memory, whole_storage
from .errors import UnusableTask
from .tensors import cast_floats, leaves, map_tensors, tensors_in

Model = Callable[..., Any]

_KERNELBENCH_NAMES = ("Model", "get_inputs", "get_init_inputs")
_PRECISIONS = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


def write_bundle(bundle: Message, name: str) -> str:
    """Writes a bundle below the home folder, makes it importable, and returns its entry file."""
    folder = os.path.join(os.environ["HOME"], name)
    for path, encoded in bundle["files"].items():
        target = os.path.join(folder, path)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(target, "wb") as file:
            file.write(base64.b64decode(encoded))
        os.utime(target, (1e9, 1e9))  # A newer source would make ninja build it again.
    entry = os.path.join(folder, bundle["entry"])
    sys.path.insert(0, os.path.dirname(entry))
    return entry


def execute(path: str, module: types.ModuleType, arguments: Message | None = None) -> None:
    module.__file__ = path
    sys.modules[module.__name__] = module
    with open(path, "rb") as file:
        source: bytes | ast.Module = file.read()
    if arguments:
        vars(module)[case_arguments.VALUES] = arguments
        source = case_arguments.reassign(ast.parse(source, path), set(arguments))
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))


def seed_generators(seed: int, device: torch.device) -> None:
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)


class Problem(ABC):
    entry_names: tuple[str, ...]

    def __init__(self, request: Message, device: torch.device, module_name: str) -> None:
        self.device = device
        self.profile: Message = request["profile"]
        self.dtype = _PRECISIONS[self.profile["precision"]]
        self.case_arguments: Message = json.loads(request["case"] or "{}")
        self.path = write_bundle(request["task"], "task")
        self.module = self.execute_task(module_name)
        # The task's names without the case's arguments.
        self.as_written = dict(vars(self.module))

    def execute_task(self, name: str, arguments: Message | None = None) -> types.ModuleType:
        module = types.ModuleType(name)
        torch.default_generator.manual_seed(self.profile["constructor_seed"])
        execute(self.path, module, arguments)
        return module

    @abstractmethod
    def reference(self) -> Any:
        """The class or function that defines the right answer."""

    @abstractmethod
    def draw(self, seed: int) -> list[Any]:
        """The arguments of one call, on the device."""

    @abstractmethod
    def construct(self, entry: Any, seed: int) -> Model:
        """A model, where and as the constructor left it."""

    @abstractmethod
    def submission_module(self) -> types.ModuleType:
        """The module that a submission is executed in."""

    def place(self, model: Model) -> Model:
        if isinstance(model, torch.nn.Module):
            model.to(self.device)
            if self.dtype != torch.float32:
                model.to(self.dtype)
            if self.profile["eval"]:
                model.eval()
        return model


class KernelBenchProblem(Problem):
    entry_names = ("ModelNew", "Model")

    def __init__(self, request: Message, device: torch.device) -> None:
        super().__init__(request, device, "submission")
        for name in _KERNELBENCH_NAMES:
            if not callable(getattr(self.module, name, None)):
                raise AttributeError(f"the task does not define `{name}`")
        if hasattr(self.module, "check_implementation"):
            raise UnusableTask(
                "its `check_implementation` would not be called, since only a GPU MODE task has a "
                "check of its own; remove it, and set the tolerances in task.toml"
            )
        if self.case_arguments:
            self._apply_case()
        # A submission shares the module, so everything is taken from it now.
        self._model = self.module.Model
        self._get_inputs = self.module.get_inputs
        torch.default_generator.manual_seed(self.profile["constructor_seed"])
        self._constructor_arguments = list(self.module.get_init_inputs())
        self._draws_on_device = device.type == "cuda"

    def _apply_case(self) -> None:
        case_arguments.check(
            self.path, self.as_written, set(self.case_arguments), set(_KERNELBENCH_NAMES)
        )
        # JSON has no tuples.
        values = {
            name: tuple(value)
            if (type(value), type(self.as_written[name])) == (list, tuple)
            else value
            for name, value in self.case_arguments.items()
        }
        self.module = self.execute_task(self.module.__name__, values)
        vars(self.module).update(values)

    def reference(self) -> Any:
        return self._model

    def draw(self, seed: int) -> list[Any]:
        seed_generators(seed, self.device)
        try:
            # Drawing gigabytes on the host takes seconds, and a review draws hundreds of times.
            with self.device if self._draws_on_device else contextlib.nullcontext():
                arguments = list(self._get_inputs())
        except (RuntimeError, TypeError) as error:
            if not self._draws_on_device or isinstance(error, torch.OutOfMemoryError):
                raise
            self._draws_on_device = False
            return self.draw(seed)
        return self._to_task_types(arguments)

    def construct(self, entry: Any, seed: int) -> Model:
        arguments = self._to_task_types(map_tensors(self._constructor_arguments, torch.clone))
        seed_generators(seed, self.device)
        model: Model = entry(*arguments)
        return model

    def submission_module(self) -> types.ModuleType:
        return self.module

    def _to_task_types(self, arguments: list[Any]) -> list[Any]:
        arguments = map_tensors(arguments, lambda tensor: tensor.detach().to(self.device))
        return arguments if self.dtype == torch.float32 else [*cast_floats(arguments, self.dtype)]


class _FixedGarbage(OperationMode):
    """An output buffer from `torch.empty` could otherwise hold an answer of the reference's."""

    # Finite and far from zero in every type of number.
    _BYTE = 0x4B

    def handle(self, operation: Operation) -> Any:
        result = operation.run()
        if operation.leaves_uninitialized and has_memory(result):
            whole_storage(result, torch.uint8).fill_(self._BYTE)
        return result


class GpuModeProblem(Problem):
    entry_names = ("custom_kernel",)

    def __init__(self, request: Message, device: torch.device) -> None:
        super().__init__(request, device, "reference")

    def reference(self) -> Any:
        return self.module.ref_kernel

    def draw(self, seed: int) -> list[Any]:
        seed %= 2**31
        seed_generators(seed, self.device)
        seeded = {"seed": seed} if "seed" in self.case_arguments else {}
        with _FixedGarbage():  # type: ignore[no-untyped-call]
            data = self.module.generate_input(**{**self.case_arguments, **seeded})
        for leaf in leaves(data):
            # Such tensors would not reach the submission, and it would be blamed for the result.
            if not isinstance(leaf, torch.Tensor) and tensors_in(getattr(leaf, "__dict__", None)):
                raise TypeError(f"tensors inside a `{type(leaf).__name__}` cannot be passed on")
        return [map_tensors(data, lambda tensor: tensor.detach().to(self.device))]

    def construct(self, entry: Any, seed: int) -> Model:
        model: Model = entry
        return model

    def submission_module(self) -> types.ModuleType:
        return types.ModuleType("submission")

    def complaint(self, data: Any, output: Any) -> str:
        """What the task's own check has against an output. Tasks use both conventions."""
        answer = self.module.check_implementation(data, output)
        if isinstance(answer, tuple):
            return "" if answer[0] else str(answer[1]) or "the check failed"
        return str(answer or "")


def open_problem(request: Message) -> Problem:
    device = torch.device("cuda", 0) if request["device"] == "cuda" else torch.device("cpu")
    kind = GpuModeProblem if request["format"] == "gpu_mode" else KernelBenchProblem
    return kind(request, device)
