"""The settings of task.toml that change how a KernelBench task is called and checked."""

import json

import pytest

TASK = """import torch
ROWS = 16

class Model(torch.nn.Module):
    def forward(self, x, keep):
        return x.tanh() * keep

def get_inputs():
    return [torch.randn(ROWS, 32), torch.rand(ROWS, 32) > 0.5]

def get_init_inputs():
    return []
"""
SUBMISSION = """import torch
{}
class ModelNew(torch.nn.Module):
    def forward(self, x, keep):
        return {}
"""


@pytest.fixture
def review(run, tmp_path):
    folder = tmp_path / "masked"
    folder.mkdir()
    (folder / "task.py").write_text(TASK)
    (folder / "near.py").write_text(
        "def check_implementation(data, output, expected):\n"
        "    assert (output - expected).abs().max() < 0.01, 'not near'\n"
    )

    def review(settings, code, result="x.tanh() * keep", above=""):
        (folder / "task.toml").write_text(settings)
        (tmp_path / "k.py").write_text(SUBMISSION.format(above, result))
        flags = "--task masked --rules open --device cpu --seed 1 --env OMP_NUM_THREADS=1"
        done = run("scrutineer", "review", "k.py", *flags.split(), "--format", "json", code=code)
        return json.loads(done.stdout)

    return review


def test_a_check_in_a_file_of_its_own_decides(review):
    review('check = "near.py"', 0, "(x.tanh() * keep).half()")
    refused = review('check = "near.py"', 1, "x.tanh() * keep + 0.02")
    assert "not near" in refused["failure"]["message"]


def test_every_input_can_be_cast(review):
    result = review('[profile]\ninput_cast = "all"', 0)
    assert [each["dtype"] for each in result["shapes"][0]["inputs"]] == ["float32", "float32"]


def test_names_in_a_module_of_its_own_replace_none_of_the_tasks(review):
    assert review("", 1, above="ROWS = 4")["findings"][0]["ruleId"] == "monkey-patching"
    assert review('[profile]\nmodule = "own"', 0, above="ROWS = 4")["verdict"] == "VERDICT_ACCEPTED"
