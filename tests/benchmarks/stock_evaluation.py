"""A benchmark's plain evaluation: stock build, 5 correctness trials, 100 timed calls of each model.

build/bin/confined_python cuda|cpu tests/benchmarks/stock_evaluation.py SUBMISSION TASK_FILE

It writes the seconds spent inside the models' calls to descriptor 3.
"""

import os
import runpy
import sys
import time

import torch

SEED, TRIALS, TIMED_CALLS = 42, 5, 100


def main(submission, task_file):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    task = runpy.run_path(task_file)
    models = []
    for entry in (task["Model"], runpy.run_path(submission, task)["ModelNew"]):
        torch.manual_seed(SEED)
        models.append(entry(*task["get_init_inputs"]()).to(device))
    inside = 0.0

    def call(model, inputs):
        nonlocal inside
        torch.get_device_module(device).synchronize()
        start = time.perf_counter()
        output = model(*inputs)
        torch.get_device_module(device).synchronize()
        inside += time.perf_counter() - start
        return output

    for trial in range(TRIALS):
        torch.manual_seed(trial)
        inputs = [x.to(device) if torch.is_tensor(x) else x for x in task["get_inputs"]()]
        results = []
        for model in models:
            torch.manual_seed(trial)
            results.append(call(model, inputs))
        torch.testing.assert_close(*results, atol=1e-2, rtol=1e-2)
    for model in models:
        for _ in range(TIMED_CALLS):
            call(model, inputs)
    os.write(3, str(inside).encode())


if __name__ == "__main__":
    with torch.no_grad():
        main(*sys.argv[1:])
