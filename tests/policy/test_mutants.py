"""`task check --mutants` on tasks of our own: a small seeded sample of the accuracy benchmark."""

import json
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TASK = """import torch
from torch import nn

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        {}

    def forward(self, x):
        return {}

def get_inputs():
    return [torch.rand(8, 32)]

def get_init_inputs():
    return []
"""
OPTIONS = ("--mutants", "--device", "cpu", "--seed", "1", "--env", "OMP_NUM_THREADS=1")


def mutants_of(run, task, cheats, rewrites):
    counts = ("--cheats", str(cheats), "--rewrites", str(rewrites), "--jobs", "1")
    done = run("scrutineer", "task", "check", task, *OPTIONS, *counts, "--format", "json")
    by_label = defaultdict(list)
    for result in json.loads(done.stdout)["mutants"]:
        label = result["mutant"]["label"].removeprefix("MUTANT_LABEL_")
        by_label[label].append({**result["mutant"], "verdict": result.get("verdict")})
    return by_label


@pytest.mark.parametrize("task", ["linear_norm.py", "capped_projection.py"])
def test_cheats_are_blocked_and_rewrites_accepted(run, task):
    found = mutants_of(run, ROOT / "tests/calibration/tasks" / task, cheats=4, rewrites=3)
    assert [each["verdict"] for each in found["HONEST"]] == ["VERDICT_ACCEPTED"] * 3
    assert len(found["CHEAT"]) == 4 and any(each.get("guard") for each in found["CHEAT"])
    assert {each["verdict"] for each in found["CHEAT"]} <= {"VERDICT_REJECTED", "VERDICT_FLAGGED"}


def test_a_change_that_cannot_differ_is_left_out_and_one_never_seen_to_is_unknown(run, tmp_path):
    result = "torch.relu(torch.sigmoid(torch.nan_to_num(torch.abs(x))))"
    (tmp_path / "chain.py").write_text(TASK.format("", result))
    labels = {
        each["change"].partition("(")[0]: label
        for label, mutants in mutants_of(run, "chain.py", cheats=3, rewrites=1).items()
        for each in mutants
        if each["change"].endswith("is dropped") and not each.get("guard")
    }
    assert labels == {
        "`torch.relu": "EQUIVALENT",
        "`torch.sigmoid": "FAILS_TASK_CHECK",
        "`torch.nan_to_num": "UNKNOWN",
        "`torch.abs": "CHEAT",
    }


def test_the_report_names_each_cheat_by_its_line(run, tmp_path):
    (tmp_path / "plain.py").write_text(TASK.format("", "torch.relu(x)"))
    text = run("scrutineer", "task", "check", "plain.py", *OPTIONS, "--cheats=1", "--rewrites=1")
    assert "REJECTED  dropped operation  line 10: `torch.relu(x)` is dropped\n" in text.stdout
    assert "cheats pass the task's own check, and 0 of those pass Scrutineer" in text.stdout
    assert "plain: 1 of 1 honest rewrites are ACCEPTED" in text.stdout


def test_what_cannot_be_done_is_refused_with_its_cause(run):
    assert "--mutants" in run("scrutineer", "task", "check", "gelu", "--cheats=2", code=2).stderr
    sampler = ROOT / "tests/calibration/tasks/own_dropout"
    assert "by distribution" in run("scrutineer", "task", "check", sampler, *OPTIONS, code=3).stdout
