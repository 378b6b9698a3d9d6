"""Where in the task an operator is called from."""

import ast
import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import torch
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook


class Site(NamedTuple):
    """The calls of one operator by one expression in one layer."""

    operator: str
    # As "task.py:12".
    place: str
    layer: str = ""
    instruction: int = 0
    # The place of the loop around it, if any.
    loop: str = ""


@functools.cache
def _loops_of(path: str) -> dict[int, int]:
    """By line, the first line of the innermost loop around it."""
    return {
        line: node.lineno
        for node in ast.walk(ast.parse(Path(path).read_bytes()))
        if isinstance(node, (ast.For, ast.While))
        for line in range(node.lineno, (node.end_lineno or 0) + 1)
    }


class Places:
    def __init__(self, folder: str) -> None:
        self._folder = os.path.join(folder, "")
        self._layers = [""]

    @contextlib.contextmanager
    def following(self, model: Any) -> Iterator[None]:
        layers = model.named_modules() if isinstance(model, torch.nn.Module) else ()
        names = {id(layer): name for name, layer in layers}
        self._layers = [""]

        def enter(layer: torch.nn.Module, arguments: Any) -> None:
            self._layers.append(names.get(id(layer), self._layers[-1]))

        def leave(layer: torch.nn.Module, arguments: Any, result: Any) -> None:
            self._layers.pop()

        with register_module_forward_pre_hook(enter), register_module_forward_hook(leave):
            yield

    def site_of(self, operator: str) -> Site:
        place, instruction, loop = "", 0, ""
        frame: FrameType | None = sys._getframe()
        while frame is not None and not loop:
            path = frame.f_code.co_filename
            if path.startswith(self._folder):
                file = path.removeprefix(self._folder)
                if not place:
                    place, instruction = f"{file}:{frame.f_lineno}", frame.f_lasti
                if start := _loops_of(path).get(frame.f_lineno):
                    loop = f"{file}:{start}"
            frame = frame.f_back
        return Site(operator.rstrip("_"), place, self._layers[-1], instruction, loop)
