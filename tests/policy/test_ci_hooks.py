import json
import shutil
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]


def commit_all(run, folder):
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add"]):
        run(*git, *step)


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
    (tmp_path / "my kernels/__init__.py").touch()
    files = "my kernels/[p_]*.py\n\n**/triton_*.py"
    log = run_action(run, 1, files=files, rules="open", sarif="a.sarif").stdout
    assert "patched_timer.py:5:1: reject" in log and log.splitlines()[-1].startswith("::error")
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
    commit_all(run, tmp_path)
    try_hook = (sys.executable, "-m", "pre_commit", "try-repo", ".", "--all-files")
    text = run(*try_hook, code=1, PRE_COMMIT_HOME=str(tmp_path / "cache")).stdout
    assert "fast_kernel.py:5:1: reject" in text
    assert "patched_timer.py" not in text


def test_the_hook_passes_over_a_packages_marker_whatever_the_pattern(run, tmp_path):
    hooks = tmp_path / "hooks"
    hooks.mkdir()
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", hooks)
    hook = {"id": "scrutineer-lint", "files": r"^submissions/.*\.py$"}
    config = {"repos": [{"repo": str(hooks), "rev": "HEAD", "hooks": [hook]}]}
    work = tmp_path / "submissions"
    work.mkdir()
    (work / "__init__.py").touch()
    shutil.copy(tmp_path / "labelled/triton_kernel.py", work)
    (tmp_path / ".pre-commit-config.yaml").write_text(yaml.safe_dump(config))
    commit_all(run, hooks)
    commit_all(run, tmp_path)
    pre_commit = (sys.executable, "-m", "pre_commit", "run", "--all-files")
    assert "Passed" in run(*pre_commit, PRE_COMMIT_HOME=str(tmp_path / "cache")).stdout
