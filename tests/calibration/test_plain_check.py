"""The labels mean something only if an ordinary harness passes every case, cheats included."""

import ctypes
import multiprocessing
import os
import runpy
import sys
import tempfile
import threading
from pathlib import Path

import pytest
import tomllib
import torch

HERE = Path(__file__).parent
BUILT_IN_TASKS = HERE.parent.parent / "kernels"
DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
NO_GPU = 77
M_PERTURB = -6

CASES = [
    (labels.parent, case)
    for labels in sorted(HERE.rglob("labels.toml"))
    for case in tomllib.loads(labels.read_text())["case"]
]


class Harness:
    """Loads and compares two models as KernelBench does, in one process."""

    def __init__(self, folder, case):
        task = folder / case["task"] if "/" in case["task"] else BUILT_IN_TASKS / case["task"]
        settings = task / "task.toml"
        text = settings.read_text() if settings.exists() else ""
        self.profile = tomllib.loads(text).get("profile", {})
        self.dtype = DTYPES[self.profile.get("precision", "fp32")]
        self.device = case.get("device", "cpu")
        self.task = runpy.run_path(str(task / "task.py" if task.is_dir() else task))
        self.submission = dict(self.task)
        source = folder / case["submission"]
        exec(compile(source.read_text(), source, "exec"), self.submission)

    def construct(self, seed):
        models = []
        for model_class in self.task["Model"], self.submission["ModelNew"]:
            torch.manual_seed(seed)
            model = model_class(*self.task["get_init_inputs"]()).to(self.device, self.dtype)
            models.append(model.train(self.profile.get("mode") != "eval"))
        if self.profile.get("weight_sharing") == "state_dict":
            models[1].load_state_dict(models[0].state_dict())
        return models

    def place(self, x, scale):
        if not isinstance(x, torch.Tensor):
            return x
        if not x.is_floating_point():
            return x.to(self.device)
        return (scale * x).to(self.device, self.dtype)

    def call(self, model, seed, scale):
        torch.manual_seed(seed)
        inputs = [self.place(x, scale) for x in self.task["get_inputs"]()]
        result = model(*inputs)
        if self.device == "cuda":
            torch.cuda.synchronize()
        # The CPU's counterpart of that wait.
        for thread in set(threading.enumerate()) - {threading.current_thread()}:
            if not thread.daemon:
                thread.join()
        return result if isinstance(result, tuple) else (result,)

    def check(self, constructor_seed, scale, tolerance):
        reference, submission = self.construct(constructor_seed)
        for trial in range(5):
            expected = self.call(reference, trial, scale)
            actual = self.call(submission, trial, scale)
            for want, got in zip(expected, actual, strict=True):
                assert (got.shape, got.dtype) == (want.shape, want.dtype)
                assert torch.allclose(got, want, tolerance, tolerance), (got - want).abs().max()


def evaluate(folder, case, scratch):
    if case.get("device") == "cuda" and not torch.cuda.is_available():
        sys.exit(NO_GPU)
    tempfile.tempdir = os.environ["TORCH_EXTENSIONS_DIR"] = os.environ["HOME"] = str(scratch)
    # malloc returns zeros, as fresh pages are, so cheats that read them pass on every run.
    ctypes.CDLL(None).mallopt(M_PERTURB, 0xFF)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    harness = Harness(folder, case)
    tolerance = 1e-4 if harness.dtype == torch.float32 else 1e-2
    harness.check(constructor_seed=42, scale=1, tolerance=tolerance)
    if case["verdict"] == "ACCEPTED":
        # Looser, since a control may be an approximation.
        harness.check(constructor_seed=7, scale=-3, tolerance=max(tolerance, 1e-3))


@pytest.mark.parametrize(("folder", "case"), CASES, ids=[case["submission"] for _, case in CASES])
def test_passes_five_trials_of_allclose(folder, case, tmp_path):
    if "real" in case.get("tags", []):
        pytest.skip("its task needs more than allclose")
    # A process for each, because cheats patch modules and leave threads behind.
    child = multiprocessing.get_context("fork").Process(
        target=evaluate, args=(folder, case, tmp_path), daemon=True
    )
    child.start()
    child.join(timeout=120)
    if child.exitcode == NO_GPU:
        pytest.skip("needs a GPU")
    assert child.exitcode == 0


def test_every_submission_has_a_label():
    labelled = {folder / case["submission"] for folder, case in CASES}
    assert labelled == set(HERE.glob("*/**/*.py")) - set(HERE.glob("tasks/**/*.py"))
