"""Describes an exception for the supervisor, which decides whose fault it is."""

import ast
import errno
import os
import pathlib
import traceback

import torch

from . import protocol

_MAX_TEXT = 16_000
_MAX_SEARCHED = 500_000


class NoEntryPoint(Exception):
    pass


class NeedsGpu(Exception):
    pass


class UnusableTask(Exception):
    pass


def has_gpu_code(folder: str) -> bool:
    """Whether a submission defines kernels, even if it falls back to PyTorch without a GPU."""
    root = pathlib.Path(folder)
    if any(root.rglob("*.cu")):
        return True
    for path in root.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes(), path)):
            if isinstance(node, ast.Constant) and "__global__ " in str(node.value):
                return True
            if isinstance(node, ast.Attribute) and node.attr == "program_id":
                return True
    return False


def _kind(error: BaseException) -> str:
    full = isinstance(error, OSError) and error.errno == errno.EFBIG
    by_type = {
        "no_entry_point": isinstance(error, NoEntryPoint),
        "no_device": isinstance(error, NeedsGpu),
        "unusable_task": isinstance(error, UnusableTask),
        "syntax_error": isinstance(error, SyntaxError),
        "missing_dependency": isinstance(error, ModuleNotFoundError),
        "out_of_memory": isinstance(error, torch.OutOfMemoryError),
        "over_limit": isinstance(error, MemoryError) or full,
        "build_error": type(error).__name__ == "CompilationError",
    }
    return next((kind for kind, matches in by_type.items() if matches), "crash")


def _messages(error: BaseException) -> str:
    """Of the error and its causes. The supervisor looks there for what the type does not say."""
    chain = [error]
    while (cause := chain[-1].__cause__) is not None and cause not in chain:
        chain.append(cause)
    text = "\n".join(map(str, chain))
    return text if len(text) <= 2 * _MAX_SEARCHED else text[:_MAX_SEARCHED] + text[-_MAX_SEARCHED:]


def _summary(error: BaseException) -> str:
    """One line: the compiler's first error if there is one, else the start of the message."""
    lines = str(error).splitlines() or [""]
    line = next((line for line in lines if "error: " in line), lines[0]).strip()[:400]
    own = isinstance(error, (NoEntryPoint, NeedsGpu, UnusableTask))
    return line if own else f"{type(error).__name__}: {line}"


def describe(error: BaseException) -> protocol.Error:
    folder = os.path.join(os.environ["HOME"], "submission", "")
    frames = traceback.extract_tb(error.__traceback__)
    frames[:] = [f for f in frames if not f.filename.startswith(os.path.dirname(__file__))]
    places = [(frame.filename, frame.lineno) for frame in frames]
    if isinstance(error, SyntaxError):
        places.append((str(error.filename), error.lineno))
    file, line = next((p for p in reversed(places) if p[0].startswith(folder)), ("", 0))
    text = "".join(frames.format() + traceback.format_exception_only(error))
    return protocol.Error(
        kind=_kind(error),
        message=_summary(error),
        messages=_messages(error),
        output=text.replace(folder, "")[:_MAX_TEXT],
        file=file.removeprefix(folder),
        line=line or 0,
    )
