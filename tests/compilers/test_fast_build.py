"""Builds CUDA files both ways, against a miniature of PyTorch and a runtime that records."""

import os
import re
import runpy
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
kernels_of = runpy.run_path(HERE.parent / "benchmarks/machine_code.py")["kernels_of"]


@pytest.fixture
def folder(tmp_path):
    headers = tmp_path / "include/torch"
    headers.mkdir(parents=True)
    (headers / "types.h").write_text(
        "#pragma once\nnamespace torch { struct Tensor { int size; }; }\n"
    )
    return tmp_path


def compile_with(compiler, folder, name, *flags):
    command = [*compiler, "-isystem", "include", "-arch=sm_90", "-std=c++17", *flags]
    return subprocess.run(
        [*command, "-c", folder / "cuda.cu", "-o", name],
        cwd=folder,
        env={**os.environ, "TORCH_EXTENSIONS_DIR": str(folder)},
        capture_output=True,
        text=True,
    )


def stock_build(folder, *flags):
    return compile_with([os.environ["NVCC"]], folder, "stock.o", *flags)


def fast_build(folder, *flags):
    return compile_with([os.environ["FAST_NVCC"], os.environ["NVCC"]], folder, "fast.o", *flags)


def launches_of(binary):
    program = binary.with_suffix("")
    subprocess.run(["c++", binary, os.environ["RECORDING_RUNTIME"], "-o", program], check=True)
    printed = subprocess.run([program], capture_output=True, check=True).stdout
    names = subprocess.run(["c++filt"], input=printed, capture_output=True, check=True).stdout
    return re.sub(r"(\(anonymous namespace\)|unnamed)::", "", names.decode()).splitlines()


@pytest.mark.parametrize("flags, newline", [([], "\r\n"), (["-O3", "--use_fast_math"], "\n")])
def test_kernels_and_launches_are_the_stock_builds(folder, flags, newline):
    (folder / "cuda.cu").write_text((HERE / "fixtures/idioms.cu").read_text(), newline=newline)
    assert stock_build(folder, *flags).returncode == 0
    assert fast_build(folder, *flags).returncode == 0
    assert (folder / "journal").read_text() == "fast\tcuda.cu\n"

    kernels = kernels_of(folder / "stock.o")
    assert len(kernels) == 10
    assert kernels_of(folder / "fast.o") == kernels
    launches = launches_of(folder / "stock.o")
    assert len(launches) == 14
    assert launches_of(folder / "fast.o") == launches


def test_a_header_that_tests_nvccs_macros_is_still_taken_precompiled(folder, monkeypatch):
    header = folder / "headers/tensors.h,-std=c++17/tensors.h"
    header.parent.mkdir(parents=True)
    header.write_text("#if defined(__CUDA_ARCH_LIST__) || defined(__NVCC__)\n#endif\nint kept();")
    subprocess.run(["c++", "-std=c++17", "-x", "c++-header", header], check=True)
    header.write_text("#error the precompiled header was passed over")
    monkeypatch.setenv("SCRUTINEER_HEADERS", str(folder / "headers"))
    (folder / "cuda.cu").write_text("#include <torch/types.h>\nint host() { return kept(); }")
    assert fast_build(folder).returncode == 0
    assert (folder / "journal").read_text() == "fast\tcuda.cu\n"


def test_what_cannot_be_cut_takes_the_stock_build(folder):
    (folder / "cuda.cu").write_text(
        "#include <torch/types.h>\n"
        "template <class T> __global__ void fill(int, T) {}\n"
        "int main() { fill<<<1, 2>>>(3, 1.0f); return cospif(1) != -1; }"
    )
    assert fast_build(folder).returncode == 0
    assert (folder / "journal").read_text().startswith("stock\tcuda.cu\tthe fast path ended in")
    assert launches_of(folder / "fast.o")[0].startswith("void fill<float>(int, float) grid 1,1")


@pytest.mark.parametrize(
    "code",
    [
        "__global__ void kernel(int) { undeclared = 1; }",
        "__device__ int helper() { return 1; }\nint host() { return helper(); }",
        "int helper() { return 1; }\n__global__ void kernel(int* out) { *out = helper(); }",
        "__global__ void kernel(int) {}\nvoid host() { kernel(1); }",
    ],
)
def test_an_error_is_reported_in_nvccs_own_words(folder, code):
    (folder / "cuda.cu").write_text("#include <torch/types.h>\n" + code)
    stock, fast = stock_build(folder), fast_build(folder)
    assert stock.returncode != 0
    assert (fast.returncode, fast.stderr) == (stock.returncode, stock.stderr)
