"""One case of a task, loaded as its model says: its inputs, its reference and its check."""

import ast
import base64
import contextlib
import fnmatch
import inspect
import json
import os
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch

from . import case_arguments, protocol
from .dispatch import Operation, OperationMode, has_memory, whole_storage
from .errors import UnusableTask
from .tensors import cast_floats, leaves, map_tensors, tensors_in
from .workload import Workload

Model = Callable[..., Any]


def write_bundle(bundle: protocol.Bundle, name: str) -> str:
    """Writes a bundle below the home folder, makes it importable, and returns its entry file."""
    folder = os.path.join(os.environ["HOME"], name)
    for path, encoded in bundle.files.items():
        target = os.path.join(folder, path)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(target, "wb") as file:
            file.write(base64.b64decode(encoded))
        os.utime(target, (1e9, 1e9))  # A newer source would make ninja build it again.
    entry = os.path.join(folder, bundle.entry)
    sys.path[:0] = dict.fromkeys([os.path.dirname(entry), folder])
    return entry


def execute(path: str, module: types.ModuleType, arguments: dict[str, Any] | None = None) -> None:
    module.__file__ = path
    # As a package, so that it can import its neighbours by relative names too.
    module.__package__, module.__path__ = module.__name__, [os.path.dirname(path)]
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


@contextlib.contextmanager
def _seeded_apart(seed: int) -> Iterator[None]:
    """A task that sets a seed of its own would give the same random numbers in every draw."""
    own = torch.manual_seed
    vars(torch)["manual_seed"] = lambda chosen: own((seed + (int(chosen) << 7)) % 2**63)
    try:
        yield
    finally:
        torch.manual_seed = own


class _FixedGarbage(OperationMode):
    """An output buffer from `torch.empty` could otherwise hold an answer of the reference's."""

    # Finite and far from zero in every type of number.
    _BYTE = 0x4B

    def handle(self, operation: Operation) -> Any:
        result = operation.run()
        if operation.leaves_uninitialized and has_memory(result):
            whole_storage(result, torch.uint8).fill_(self._BYTE)
        return result


class Problem:
    def __init__(self, request: protocol.Open) -> None:
        self.device = torch.device("cuda", 0) if request.on_gpu else torch.device("cpu")
        self.model = request.model
        self.profile = request.profile
        self.dtype: torch.dtype = getattr(torch, self.profile.dtype)
        self._case: dict[str, Any] = json.loads(request.case_arguments or "{}")
        self._path = write_bundle(request.task, "task")
        self.folder = self._path.removesuffix(request.task.entry)
        self.module = self._execute_task()
        # The task's names without the case's arguments.
        self.as_written = dict(vars(self.module))
        self._check_names()
        if self._case and not self.model.cases_are_keywords:
            self._assign_case()
        # A submission may share the module, so everything is taken from it now.
        self.reference: Any = getattr(self.module, self.model.reference)
        self._make_inputs: Any = getattr(self.module, self.model.input_function, None)
        if self.model.inputs and self._case:
            self._make_inputs = Workload(
                self._case, self.model.inputs, self.module, self.device
            ).draw
            self._case = {}
        self._check = self._find_check()
        self.has_own_check = self._check is not None
        self._constructor_arguments: list[Any] | None = None
        if self.model.constructor_function:
            torch.default_generator.manual_seed(self.profile.constructor_seed)
            make = getattr(self.module, self.model.constructor_function)
            self._constructor_arguments = list(make())
        self._draws_on_device = request.on_gpu
        self._domains = request.domains
        self._matched_domains: set[str] = set()

    def _execute_task(self, arguments: dict[str, Any] | None = None) -> types.ModuleType:
        module = types.ModuleType(self.model.module_name or "submission")
        torch.default_generator.manual_seed(self.profile.constructor_seed)
        execute(self._path, module, arguments)
        return module

    def _required_names(self) -> list[str]:
        names = (self.model.reference, self.model.input_function, self.model.constructor_function)
        return [name for name in names if name]

    def _check_names(self) -> None:
        for name in self._required_names():
            if not callable(getattr(self.module, name, None)):
                raise AttributeError(f"the task does not define `{name}`")

    def _find_check(self) -> Any:
        name, file = self.model.check_function, self.model.check_file
        if not file:
            return getattr(self.module, name, None)
        module = types.ModuleType("check")
        execute(os.path.join(self.folder, file), module)
        if not callable(getattr(module, name, None)):
            raise UnusableTask(f"{file} does not define `{name}`")
        return getattr(module, name)

    def _assign_case(self) -> None:
        roots = set(self._required_names())
        case_arguments.check(self._path, self.as_written, set(self._case), roots)
        # JSON has no tuples.
        values = {
            name: tuple(value)
            if (type(value), type(self.as_written[name])) == (list, tuple)
            else value
            for name, value in self._case.items()
        }
        self.module = self._execute_task(values)
        vars(self.module).update(values)

    def source(self) -> bytes:
        """Of the file that defines the reference."""
        with open(self._path, "rb") as file:
            return file.read()

    def assigned(self) -> dict[str, Any]:
        """The values that the case gives to the task's constants."""
        names = () if self.model.cases_are_keywords else self._case
        return {name: getattr(self.module, name) for name in names}

    def declaration_of(self, *names: str) -> protocol.Declaration:
        """What the task declares of the subject that has those names."""
        found = protocol.Declaration(protocol.Domain.INFERRED, [])
        # The longest pattern is the most particular.
        for pattern in sorted(self._domains, key=len):
            if any(fnmatch.fnmatchcase(name, pattern) for name in names):
                self._matched_domains.add(pattern)
                found = self._domains[pattern]
        return found

    def check_domains(self, subjects: list[str]) -> None:
        for pattern in sorted(self._domains.keys() - self._matched_domains):
            raise UnusableTask(
                f"its [domains] name `{pattern}`, which is no input or weight; "
                f"it has: {', '.join(subjects[:20])}"
            )

    def named_inputs(self, arguments: list[Any]) -> list[tuple[str, Any]]:
        """The inputs as findings number them, each with its parameter's name if it has one."""
        if self.model.packed_inputs and isinstance(arguments[0], (list, tuple)):
            return [("", item) for item in arguments[0]]
        if self.model.inputs:
            return [
                (each.name, value) for each, value in zip(self.model.inputs, arguments, strict=True)
            ]
        function = getattr(self.reference, "forward", self.reference)
        names = inspect.getfullargspec(function).args[function is not self.reference :]
        return list(zip(names + [""] * len(arguments), arguments, strict=False))

    def draw(self, seed: int) -> list[Any]:
        """The arguments of one call, on the device."""
        with _seeded_apart(seed):
            data = (
                self._draw_by_keywords(seed) if self.model.cases_are_keywords else self._draw(seed)
            )
        if self.model.packed_inputs:
            return [map_tensors(data, lambda tensor: tensor.detach().to(self.device))]
        if self.profile.casts_all_inputs:
            return [
                *map_tensors(list(data), lambda tensor: tensor.detach().to(self.device, self.dtype))
            ]
        return self._to_task_types(list(data))

    def _draw(self, seed: int) -> Any:
        seed_generators(seed, self.device)
        try:
            # Drawing gigabytes on the host takes seconds, and a review draws hundreds of times.
            with self.device if self._draws_on_device else contextlib.nullcontext():
                return list(self._make_inputs())
        except (RuntimeError, TypeError) as error:
            if not self._draws_on_device or isinstance(error, torch.OutOfMemoryError):
                raise
            self._draws_on_device = False
            return self._draw(seed)

    def _draw_by_keywords(self, seed: int) -> Any:
        seed %= 2**31
        seed_generators(seed, self.device)
        seeded = {"seed": seed} if "seed" in self._case else {}
        garbage = _FixedGarbage()  # type: ignore[no-untyped-call]
        with contextlib.nullcontext() if self.model.inputs else garbage:
            data = self._make_inputs(**{**self._case, **seeded})
        for leaf in leaves(data):
            # Such tensors would not reach the submission, and it would be blamed for the result.
            if not isinstance(leaf, torch.Tensor) and tensors_in(getattr(leaf, "__dict__", None)):
                raise TypeError(f"tensors inside a `{type(leaf).__name__}` cannot be passed on")
        return data

    def construct(self, entry: Any, seed: int) -> Model:
        """A model, where and as the constructor left it. A function needs no constructing."""
        if self._constructor_arguments is not None:
            arguments = self._to_task_types(map_tensors(self._constructor_arguments, torch.clone))
            seed_generators(seed, self.device)
            entry = entry(*arguments)
        model: Model = entry
        return model

    def place(self, model: Model) -> Model:
        if isinstance(model, torch.nn.Module):
            model.to(self.device)
            if self.dtype != torch.float32:
                model.to(self.dtype)
            if self.profile.eval:
                model.eval()
        return model

    def submission_module(self) -> types.ModuleType:
        """The module that a submission is executed in."""
        if not self.model.module_name and not self.model.copies_names:
            return self.module
        module = types.ModuleType("submission")
        vars(module).update(vars(self.module) if self.model.copies_names else {})
        return module

    def complaint(self, arguments: list[Any], output: Any, expected: Any) -> str:
        """What the task's own check has against an output."""
        given = [arguments[0] if self.model.packed_inputs else arguments, output]
        wanted = inspect.getfullargspec(self._check)
        if len(wanted.args) - len(wanted.defaults or ()) > len(given):
            given.append(expected)
        try:
            answer = self._check(*given)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:
            if output is expected:
                return f"{type(error).__name__}: {error}"
            # It is the output's fault only if the reference's own gets through.
            if self.complaint(arguments, expected, expected):
                raise
            return f"{type(error).__name__}: {error}"
        # Tasks answer with a complaint, with whether it passes, or with both.
        if isinstance(answer, (bool, torch.Tensor)):
            answer = (answer, "")
        if isinstance(answer, tuple):
            return "" if answer[0] else str(answer[1]) or "the check failed"
        return str(answer or "")

    def _to_task_types(self, arguments: list[Any]) -> list[Any]:
        arguments = map_tensors(arguments, lambda tensor: tensor.detach().to(self.device))
        return arguments if self.dtype == torch.float32 else [*cast_floats(arguments, self.dtype)]
