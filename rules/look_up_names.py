"""Says which names of a rule set name nothing. See mentions.cc for the question."""

import builtins
import contextlib
import ctypes
import difflib
import fnmatch
import functools
import importlib
import importlib.util
import json
import os
import pkgutil
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

# Right even on a host that lacks them. The last three are a GPU MODE task's own modules.
KNOWN_LIBRARIES = (
    *("torch", "torchao", "torchaudio", "torchvision", "triton", "numpy", "numba", "scipy", "jax"),
    *("cuda", "cupy", "pycuda", "cutlass", "tilelang", "helion", "tvm", "warp", "taichi", "einops"),
    *("flash_attn", "flashinfer", "xformers", "transformers", "task", "reference", "utils"),
)
TORCH_NAMESPACES = ("at", "torch", "c10")


class Doubt(NamedTuple):
    is_mistake: bool
    message: str


def nearest(word: str, choices: Iterable[str]) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in sorted(choices, reverse=True)}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.8)
    return by_lower_case[close[0]] if close else None


def mistake(problem: str, suggestion: str | None) -> Doubt:
    return Doubt(True, problem + (f'; did you mean "{suggestion}"?' if suggestion else ""))


def is_installed(module: str) -> bool:
    try:
        return module in sys.stdlib_module_names or importlib.util.find_spec(module) is not None
    except (ImportError, ValueError):
        return False


def members(owner: Any) -> set[str]:
    submodules = pkgutil.iter_modules(owner.__path__) if hasattr(owner, "__file__") else ()
    return {*dir(owner), *(module.name for module in submodules)}


def look_up_inside(name: str) -> Doubt | None:
    """Follows a dotted name from its library, which is installed."""
    root, *parts = name.split(".")
    try:
        owner: Any = importlib.import_module(root)
    except Exception as error:
        return Doubt(False, f'"{name}" was not checked: {root} cannot be imported ({error})')
    path = root
    for index, part in enumerate(parts):
        known = members(owner) if hasattr(owner, "__path__") else set(dir(owner))
        if "*" in part:
            # A wildcard runs across dots, and `torch.ops` lists only what has been used.
            lazy = path.startswith("torch.ops")
            if lazy or fnmatch.filter(known, part.partition("*")[0] + "*"):
                return None
            return Doubt(True, f'"{name}" matches nothing in {path}')
        try:
            owner = getattr(owner, part)
        except (AttributeError, RuntimeError):
            try:
                owner = importlib.import_module(f"{path}.{part}")
            except Exception:
                near = nearest(part, known)
                whole = near and ".".join([path, near, *parts[index + 1 :]])
                return mistake(f'{path} has no "{part}"', whole)
        path += f".{part}"
    return None


def look_up_python(name: str, also_known: Iterable[str] = ()) -> Doubt | None:
    root, dot, rest = name.partition(".")
    if "*" in root:
        return None
    if is_installed(root):
        return look_up_inside(name) if rest else None
    known = [*KNOWN_LIBRARIES, *also_known]
    if root in known and not rest:
        return None
    if root not in known and (near := nearest(root, known)):
        return mistake(f'there is no library "{root}"', near + dot + rest)
    return Doubt(False, f'"{name}" was not checked: {root} is not installed here')


@functools.cache
def words_in(folder: Path) -> frozenset[str]:
    """The identifiers in a folder of headers, comments included."""
    words: set[bytes] = set()
    for path in folder.rglob("*"):
        if path.is_file():
            words.update(re.findall(rb"[A-Za-z_]\w*", path.read_bytes()))
    return frozenset(word.decode() for word in words)


class Host:
    def __init__(self, question: dict[str, Any]) -> None:
        self._tasks: list[str] = question["tasks"]
        self._native: dict[str, str] = question["native_libraries"]
        self._torch: str = question["torch"]
        self._cuda: str = question["cuda_home"]

    def task(self, name: str) -> Doubt | None:
        if name in self._tasks:
            return None
        hint = "if it is a file or a folder, name that with --task"
        if near := nearest(name, self._tasks):
            return Doubt(True, f'unknown task "{name}"; did you mean "{near}"? Or {hint}')
        return Doubt(False, f'"{name}" is no built-in or registered task; {hint}')

    def library(self, name: str) -> Doubt | None:
        known = [*KNOWN_LIBRARIES, *self._native.values()]
        # Libraries are matched whatever the case of their letters.
        return None if name.lower() in known else look_up_python(name, known)

    def call(self, name: str) -> Doubt | None:
        name = name.removeprefix("::")
        if "." in name:
            return look_up_python(name)
        if "::" in name or name.startswith(("cuda", *self._native)) or re.match("cu[A-Z]", name):
            return None if is_installed(name) else self._native_call(name)
        if "*" in name or is_installed(name) or hasattr(ctypes.CDLL(None), name):
            return None
        for module in (builtins.__name__, "torch", "torch.nn.functional"):
            with contextlib.suppress(ImportError):
                if hasattr(importlib.import_module(module), name):
                    return mistake("names are matched with their module", f"{module}.{name}")
        return look_up_python(name)

    def _native_call(self, name: str) -> Doubt | None:
        parts = name.split("::")
        home = self._torch if parts[0] in TORCH_NAMESPACES else self._cuda
        words = words_in(Path(home, "include")) if home else frozenset()
        namespaces = [*TORCH_NAMESPACES, *(p[:-2] for p in self._native if p.endswith("::"))]
        if len(parts) > 1 and parts[0] not in namespaces:
            # ATen is the library's name, and its operators' prefix in a trace.
            near = "at" if parts[0].lower() == "aten" else nearest(parts[0], namespaces)
            if near:
                return mistake(f'there is no namespace "{parts[0]}"', "::".join([near, *parts[1:]]))
        prefix = next((p for p in self._native if name.startswith(p)), "")
        has_headers = words and (not prefix or self._has_headers(self._native[prefix]))
        if not has_headers or (len(parts) > 1 and parts[0] not in [*namespaces, "std", "cuda"]):
            return Doubt(False, f'"{name}" was not checked: its headers are not installed here')
        for index, part in enumerate(parts):
            if part not in words and not fnmatch.filter(words, part):
                near = nearest(part, (word for word in words if word[:2] == part[:2]))
                whole = near and "::".join([*parts[:index], near, *parts[index + 1 :]])
                return mistake(f'the installed headers have no "{part}"', whole)
        return None

    def _has_headers(self, library: str) -> bool:
        include = Path(self._cuda, "include")
        return any(include.glob(f"{library}*")) or (include / "cccl" / library).exists()


def main() -> None:
    question = json.load(sys.stdin)
    # A library may print as it is imported.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    host = Host(question)
    look_up = {"tasks": host.task, "allowed_libraries": host.library, "forbidden_calls": host.call}
    with answers:
        json.dump([look_up[key](name) for key, name in question["mentions"]], answers)


if __name__ == "__main__":
    main()
