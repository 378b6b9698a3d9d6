"""Says what kind of failure an exception is."""

import ast
import errno
import os
import pathlib
import traceback

import torch

from .channel import Message

_MAX_TEXT = 16_000

_BY_MESSAGE = {
    "other_hardware": (
        "no kernel image is available",
        "Unsupported gpu architecture",
        "not supported on .target",
        "unsupported toolchain",
        "hip/hip_runtime.h",
    ),
    "no_device": (
        "Found no NVIDIA driver",
        "No CUDA GPUs are available",
        "Torch not compiled with CUDA",
        "0 active drivers",
        "CUDA driver version is insufficient",
        "no CUDA-capable device",
    ),
    "over_limit": ("No space left on device", "DefaultCPUAllocator: can't allocate"),
    "missing_dependency": (
        ": No such file or directory\n",
        "Ninja is required",
        "CUDA_HOME environment variable is not set",
        "cannot find -l",
    ),
    "build_error": ("Error building extension",),
}


class NoEntryPoint(Exception):
    pass


class NeedsGpu(Exception):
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
    text = str(error)
    for kind, phrases in _BY_MESSAGE.items():
        if any(phrase in text for phrase in phrases):
            return kind
    full = isinstance(error, OSError) and error.errno == errno.EFBIG
    by_type = {
        "no_entry_point": isinstance(error, NoEntryPoint),
        "no_device": isinstance(error, NeedsGpu),
        "syntax_error": isinstance(error, SyntaxError),
        "missing_dependency": isinstance(error, ModuleNotFoundError),
        "out_of_memory": isinstance(error, torch.OutOfMemoryError),
        "over_limit": isinstance(error, MemoryError) or full,
        "build_error": type(error).__name__ == "CompilationError",
    }
    return next((kind for kind, matches in by_type.items() if matches), "crash")


def _summary(error: BaseException) -> str:
    """One line: the compiler's first error if there is one, else the start of the message."""
    lines = str(error).splitlines() or [""]
    line = next((line for line in lines if "error: " in line), lines[0]).strip()[:400]
    own = isinstance(error, (NoEntryPoint, NeedsGpu))
    return line if own else f"{type(error).__name__}: {line}"


def describe(error: BaseException) -> Message:
    folder = os.path.join(os.environ["HOME"], "submission", "")
    frames = traceback.extract_tb(error.__traceback__)
    frames[:] = [f for f in frames if not f.filename.startswith(os.path.dirname(__file__))]
    places = [(frame.filename, frame.lineno) for frame in frames]
    if isinstance(error, SyntaxError):
        places.append((str(error.filename), error.lineno))
    file, line = next((p for p in reversed(places) if p[0].startswith(folder)), ("", 0))
    text = "".join(frames.format() + traceback.format_exception_only(error))
    return {
        "kind": _kind(error),
        "message": _summary(error),
        "output": text.replace(folder, "")[:_MAX_TEXT],
        "file": file.removeprefix(folder),
        "line": line or 0,
    }
