"""Compares verified times with CUDA events, for kernels from 20 us to 100 ms. Needs a GPU.

python tests/benchmarks/timing_accuracy.py build/bin/scrutineer [options of `review`]
"""

import json
import runpy
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

TASK = """
import torch
class Model(torch.nn.Module):
    def forward(self, {arguments}):
        return {expression}
def get_inputs():
    return [{inputs}]
def get_init_inputs():
    return []
"""


def gelu(millions):
    inputs = f"torch.randn({millions}, 1 << 20)"
    expression = "torch.nn.functional.gelu(x)"
    return f"GELU, {millions} Mi floats", ("x", expression, inputs)


def product(size):
    inputs = f"torch.randn({size}, {size}), torch.randn({size}, {size})"
    return f"product of two {size} x {size}", ("a, b", "a @ b", inputs)


WORKLOADS = [gelu(6), gelu(32), product(2048), gelu(384), product(3072)]
WORKLOADS += [gelu(1536), product(6144), product(13312)]


def event_ms(path):
    """The median of 20 calls, each after a flush of L2, as benchmarks measure."""
    task = runpy.run_path(str(path))
    with torch.device("cuda"):
        model, inputs, flush = task["Model"](), task["get_inputs"](), torch.empty(1 << 27)
    times = []
    for _ in range(23):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        flush.zero_()
        start.record()
        model(*inputs)
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end))
    return statistics.median(times[3:])


def main(program):
    # Only a server makes reviews take turns on the GPU.
    jobs = len(WORKLOADS) if "--server" in sys.argv else 1
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        paths, events, reviews = [], [], []
        for index, (_, (arguments, expression, inputs)) in enumerate(WORKLOADS):
            paths.append(Path(folder, f"task{index}.py"))
            paths[-1].write_text(
                TASK.format(arguments=arguments, expression=expression, inputs=inputs)
            )
            events.append(event_ms(paths[-1]))
            torch.cuda.empty_cache()
        print("| Kernel | CUDA events, ms | Verified interval, ms | Score against events |")
        print("|---|---|---|---|")
        for path in paths:
            options = ["--task", path, "--rules", "open", "--format", "json", *sys.argv[2:]]
            command = [program, "review", path, "--device", "cuda", *options]
            reviews.append(pool.submit(subprocess.run, command, stdout=subprocess.PIPE))
        for (name, _), event, done in zip(WORKLOADS, events, reviews, strict=True):
            review = json.loads(done.result().stdout)
            if "timing" not in review:
                print(f"| {name} | {event:.4g} | {review['failure']['message']} | |")
                continue
            interval = review["timing"]["submissionInterval"]
            lower, upper = interval.get("lowerMs", 0), interval["upperMs"]
            error = upper / event - 1
            print(
                f"| {name} | {event:.4g} | {lower:.4g} to {upper:.4g} | {error:+.1%} |", flush=True
            )


if __name__ == "__main__":
    main(sys.argv[1])
