"""Compares the fast build's machine code with the stock build's. Needs no GPU, and runs nothing.

python tests/benchmarks/device_code.py build/share/scrutineer/compilers/scrutineer-nvcc FILE...

Each FILE passes `load_inline` its CUDA source as a literal. SCRUTINEER_HEADERS may name a folder
of precompiled headers, which only makes it quicker.
"""

import argparse
import ast
import os
import resource
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from machine_code import kernels_of
from torch.utils import cpp_extension

IMPLICIT_HEADERS = ["#include <torch/types.h>", "#include <cuda.h>", "#include <cuda_runtime.h>"]


def literal(node, constants):
    if isinstance(node, ast.Name):
        return literal(constants[node.id], constants)
    if isinstance(node, ast.List):
        return [literal(item, constants) for item in node.elts]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return literal(node.left, constants) + literal(node.right, constants)
    return ast.literal_eval(node)


def first_extension(path):
    """The CUDA file and the flags that the first `load_inline` would give to nvcc."""
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    constants = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
    for node in nodes:
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("load_inline"):
            given = {keyword.arg: keyword.value for keyword in node.keywords}
            sources = literal(given["cuda_sources"], constants)
            sources = [sources] if isinstance(sources, str) else sources
            flags = literal(given.get("extra_cuda_cflags", ast.List([])), constants)
            return "\n".join(IMPLICIT_HEADERS + sources), " ".join(flags).split()
    raise KeyError("load_inline")


def stock_flags(architecture):
    folders = [*cpp_extension.include_paths("cuda"), sysconfig.get_path("include")]
    return [
        "-DTORCH_EXTENSION_NAME=compared",
        "-DTORCH_API_INCLUDE_EXTENSION_H",
        *(word for folder in folders for word in ("-isystem", folder)),
        *cpp_extension.COMMON_NVCC_FLAGS,
        f"-gencode=arch=compute_{architecture},code=sm_{architecture}",
        *("--compiler-options", "-fPIC", "-std=c++17"),
    ]


def cpu_seconds(command, **options):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    subprocess.run(command, capture_output=True, **options)
    return used() - before


def compare(path, options, folder):
    text, flags = first_extension(path)
    source, fast, stock = (folder / name for name in ("cuda.cu", "fast.o", "stock.fatbin"))
    source.write_text(text)
    flags = stock_flags(options.architecture) + flags
    environment = {**os.environ, "TORCH_EXTENSIONS_DIR": str(folder)}
    seconds = cpu_seconds([options.nvcc, "nvcc", *flags, "-c", source, "-o", fast], env=environment)
    way, _, *reason = (folder / "journal").read_text().strip().split("\t")
    if way != "fast":
        return f"stock build\t{reason[0]}"
    subprocess.run(
        ["nvcc", *flags, "-fatbin", source, "-o", stock], capture_output=True, check=True
    )
    ours, theirs = kernels_of(fast), kernels_of(stock)
    differing = [name for name in ours.keys() | theirs.keys() if ours.get(name) != theirs.get(name)]
    verdict = f"DIFFERENT: {differing}" if differing else "same"
    return f"{verdict}\t{len(theirs)} kernels\t{seconds:.1f} CPU s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nvcc", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--architecture", default="90")
    options = parser.parse_args()
    for path in options.files:
        with tempfile.TemporaryDirectory() as folder:
            try:
                result = compare(path, options, Path(folder))
            except (KeyError, ValueError):
                result = "skipped\tits CUDA source is no literal"
            except subprocess.CalledProcessError:
                result = "DIFFERENT: only the fast build compiles it"
        print(f"{path.name}\t{result}", flush=True)


if __name__ == "__main__":
    main()
