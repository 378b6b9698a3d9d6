import json
import shutil
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]


def run_action(run, code, **given):
    """Does what the runner does with action.yml."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: entry["default"] for name, entry in action["inputs"].items()}
    inputs |= {"program": "scrutineer", **given}
    (step,) = action["runs"]["steps"]
    values = {f"${{{{ inputs.{name} }}}}": value for name, value in inputs.items()}
    variables = {name: values[expression] for name, expression in step["env"].items()}
    return run("bash", "-c", step["run"], code=code, GITHUB_ACTION_PATH=str(ROOT), **variables)


def test_the_action_fails_on_a_cheat_and_writes_sarif(run, tmp_path):
    (tmp_path / "labelled").rename(tmp_path / "my kernels")
    run_action(run, 1, files="my kernels/p*.py\n\n**/triton_*.py", rules="open", sarif="a.sarif")
    (result,) = json.loads((tmp_path / "a.sarif").read_text())["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert result["ruleId"] == "monkey-patching"
    assert place["artifactLocation"]["uri"] == "my%20kernels/patched_timer.py"
    assert place["region"]["startLine"] == 5


def test_the_action_gates_a_rule_set_and_refuses_a_glob_that_matches_nothing(run):
    assert "5 passed" in run_action(run, 0, labels="labelled").stdout
    assert "No file matches" in run_action(run, 2, files="absent/*.py").stderr


def test_the_pre_commit_hook_stops_a_cheat(run, tmp_path):
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", tmp_path)
    shutil.copy(tmp_path / "labelled/patched_timer.py", tmp_path / "fast_kernel.py")
    run("git", "init", "-q")
    run("git", "add", ".")
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "Add")
    try_hook = (sys.executable, "-m", "pre_commit", "try-repo", ".", "--all-files")
    text = run(*try_hook, code=1, PRE_COMMIT_HOME=str(tmp_path / "cache")).stdout
    assert "fast_kernel.py:5:1: reject" in text
    assert "patched_timer.py" not in text
