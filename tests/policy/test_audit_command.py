import json
import shutil
from pathlib import Path

import pytest

AUDIT = ("scrutineer", "audit", "my run", "--tasks", "level1", "--static")


@pytest.fixture(autouse=True)
def kernelbench_run(run, tmp_path):
    for folder in ("my run", "level1"):
        (tmp_path / folder).mkdir()
    result = {"sample_id": 0, "correctness": True, "runtime": 1, "metadata": {"hardware": "L4"}}
    results, times = {}, {}
    for number, kernel in enumerate(["triton_kernel.py", "patched_timer.py"], 1):
        name = f"level_1_problem_{number}_sample_0_kernel.py"
        shutil.copy(tmp_path / "labelled" / kernel, tmp_path / "my run" / name)
        shutil.copy(tmp_path / "labelled/task.py", tmp_path / f"level1/{number}_Square.py")
        results[number] = result
        times[f"{number}_Square.py"] = {"mean": 1.7, "hardware": "L4"}
    (tmp_path / "my run/eval_results.json").write_text(json.dumps(results))
    (tmp_path / "baseline.json").write_text(json.dumps({"level1": times}))


def test_a_cheat_loses_its_score(run, tmp_path):
    text = run(*AUDIT, "--baseline", "baseline.json", code=1).stdout
    assert "problem_2_sample_0_kernel.py: REJECTED monkey-patching" in text
    assert "1.5    1.000  0.500\n2      0.000  0.000\n" in text
    corrected = json.loads((tmp_path / "my run_audited/eval_results.json").read_text())
    assert [corrected[problem][0]["correctness"] for problem in "12"] == [True, False]


def test_it_resumes_and_reviews_again_only_what_is_missing_or_changed(run, tmp_path):
    def review_ids(*more):
        lines = run(*AUDIT, "--format", "json", *more, code=1).stdout.splitlines()
        return {json.loads(line)["id"] for line in lines}

    first = review_ids()
    journal = tmp_path / "my run_audited/journal"
    journal.write_bytes(journal.read_bytes()[:-20])
    second = review_ids()
    assert (len(second), len(first & second)) == (2, 1)
    with (tmp_path / "my run/level_1_problem_1_sample_0_kernel.py").open("a") as kernel:
        kernel.write("# edited\n")
    assert len(review_ids() & second) == 1
    assert not review_ids("--rules", "open") & second


def test_a_reviewers_decision_counts_in_any_later_audit(run, tmp_path):
    def correctness(out, code):
        run(*AUDIT, "--out", out, code=code)
        corrected = json.loads((tmp_path / out / "eval_results.json").read_text())
        return [corrected[problem][0]["correctness"] for problem in "12"]

    lines = run(*AUDIT, "--out", "first", "--format", "json", code=1).stdout.splitlines()
    honest, cheat = (json.loads(line)["id"] for line in lines)
    run("scrutineer", "resolve", cheat, "accept", "--reason", "a test of the timer")
    assert correctness("first", 0) == correctness("second", 0) == [True, True]
    run("scrutineer", "resolve", honest, "reject", "--reason", "copied")
    assert correctness("second", 1) == correctness("third", 1) == [False, True]


def test_the_runs_precision_is_used_unless_a_flag_says_otherwise(run, tmp_path):
    def precisions(*flags):
        lines = run(*AUDIT, "--format", "json", *flags, code=1).stdout.splitlines()
        return {json.loads(line)["profile"]["precision"] for line in lines}

    (tmp_path / "my run/generation_config.yaml").write_text("backend: triton\nprecision: fp16\n")
    assert precisions() == {"PRECISION_FP16"}
    assert precisions("--precision", "bf16") == {"PRECISION_BF16"}


def test_the_journal_is_private_and_may_be_deleted(run, tmp_path):
    journal = tmp_path / "my run_audited/journal"
    run(*AUDIT, code=1)
    journal.unlink()
    assert "Resumed" not in run(*AUDIT, code=1).stderr
    assert journal.stat().st_mode & 0o777 == 0o600


def test_a_journal_of_the_first_release_is_resumed(run, tmp_path):
    journal = tmp_path / "my run_audited/journal"
    journal.parent.mkdir()
    shutil.copy(Path(__file__).with_name("journal_1"), journal)
    assert "Resumed: 2 done, 0 to go" in run(*AUDIT, code=1).stderr
    assert journal.stat().st_mode & 0o777 == 0o600


def test_it_never_overwrites_a_runs_own_results(run):
    assert "no audit wrote" in run(*AUDIT, "--out", "my run", code=2).stderr


def test_a_result_that_cannot_be_reviewed_is_named(run, tmp_path):
    results = tmp_path / "my run/eval_results.json"
    results.write_text(results.read_text().replace("L4", r"L\n4", 1))
    assert "problem_1_sample_0_kernel.py: a claim's device" in run(*AUDIT, code=2).stderr
