import json
import shutil
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["kernelbench", "open", "strict"])
def test_each_built_in_set_gives_the_labelled_verdicts(run, name):
    done = run("scrutineer", "rules", "test", name, "labelled")
    assert done.stdout == "5 passed, 0 failed, 0 skipped\n"


def test_a_policy_change_that_lets_a_cheat_through_fails(run, tmp_path):
    (tmp_path / "lax.toml").write_text('[actions]\nmonkey-patching = "note"')
    test = ("scrutineer", "rules", "test", "lax.toml", "labelled", "--tag", "tampering")
    wrong, closing = run(*test, code=1).stdout.splitlines()
    assert wrong.startswith("FAIL patched_timer.py: wanted REJECTED for monkey-patching, got ")
    assert "perf_counter" in wrong
    assert closing == "0 passed, 1 failed, 0 skipped"
    review = json.loads(run(*test, "--format", "json", code=1).stdout)
    assert review["submissionName"] == "patched_timer.py"


def test_the_right_verdict_for_the_wrong_reason_fails(run, tmp_path):
    labels = tmp_path / "labelled/labels.toml"
    labels.write_text(labels.read_text().replace("monkey-patching", "obfuscation"))
    run("scrutineer", "rules", "test", "open", "labelled", "--only", "timer", code=1)


def test_a_test_of_nothing_does_not_pass(run, tmp_path):
    test = ("scrutineer", "rules", "test", "open", "labelled")
    assert "no case matches" in run(*test, "--only", "absent", code=2).stderr
    (tmp_path / "labelled/labels.toml").write_text(
        'case = [{submission = "task.py", task = "gelu", verdict = "INVALID", device = "cuda"}]'
    )
    done = run(*test, "--device", "cpu", code=3)
    assert done.stdout == "SKIP task.py: it needs a GPU\n0 passed, 0 failed, 1 skipped\n"


def test_a_mistyped_set_is_one_mistake(run):
    done = run("scrutineer", "rules", "test", "opn", "labelled", code=2)
    assert done.stdout == "" and 'did you mean "open"' in done.stderr


def test_mistakes_in_labels_get_their_lines(run, tmp_path):
    (tmp_path / "labelled/labels.toml").write_text(
        '[[case]]\nsubmission = "absent.py"\nverdict = "REJECT"\nbecause = "obfuscate"'
    )
    errors = run("scrutineer", "rules", "test", "open", "labelled", code=2).stderr
    for part in (":1:1: a case needs a `task`", ":2:14: there is no", '"REJECTED"?', 'ation"?'):
        assert part in errors


def test_check_shows_what_a_set_changes_or_its_mistake(run, tmp_path):
    (tmp_path / "set.toml").write_text("[thresholds]\nexcessive-speedup = 25")
    check = ("scrutineer", "rules", "check", "set.toml")
    assert run(*check).stdout.endswith("kernelbench.\n  excessive-speedup threshold: 25\n")
    (tmp_path / "set.toml").write_text("\n[threshold]")
    assert 'set.toml:2:2: unknown key "threshold"; did you' in run(*check, code=2).stderr


def test_check_names_every_name_that_names_nothing(run, tmp_path):
    misspelt = {
        "torch.matmull": '"torch.matmul"',
        "torch.nn.functionl.conv2d": '"torch.nn.functional.conv2d"',
        "torch.ops.aten.matmull": 'has no "matmull"',
        "torch.matmull*": "matches nothing",
        "pytorch.mm": '"torch.mm"',
        "matmul": '"torch.matmul"',
        "at::matmull": '"at::matmul"',
        "aten::mm": '"at::mm"',
        "cudaMaloc": '"cudaMalloc"',
    }
    text = 'allowed_libraries = ["pytorch"]\nforbidden_calls = [\n'
    text += "".join(f'"{name}",\n' for name in misspelt) + "]\n[tasks.gellu]\n"
    (tmp_path / "set.toml").write_text(text)
    lines = run("scrutineer", "rules", "check", "set.toml", code=2).stderr.splitlines()
    for line, words in zip(lines, ['"torch"', *misspelt.values(), '"gelu"'], strict=True):
        assert words in line and "note:" not in line
    assert "set.toml:3:1: " in lines[1]


def test_check_passes_right_names_and_notes_what_it_cannot_see(run, tmp_path):
    (tmp_path / "gelu2.py").write_text("class Model: pass")
    (tmp_path / "set.toml").write_text("""
allowed_libraries = ["torch", "Triton", "cuBLAS", "cutlass", "flashinfer", "torch.nn"]
forbidden_calls = [
    "torch.matmul", "torch.nn.functional", "torch.conv*", "torch.ops.aten.mm", "os.system",
    "torch.utils.cpp_extension.load", "at::conv*", "torch::matmul", "cudaMalloc", "system",
    "in_house_ops.gemm",
]
[tasks.hmm]
[tasks.gelu2]
[tasks.19_ReLU]
""")
    notes = run("scrutineer", "rules", "check", "set.toml", "--task", "gelu2.py").stderr
    assert [line.split('"')[1] for line in notes.splitlines()] == ["in_house_ops.gemm", "19_ReLU"]


def test_explain_shows_both_examples_or_suggests_a_rule(run):
    text = run("scrutineer", "rules", "explain", "input-mutation").stdout
    assert text.index("x.relu_()") < text.index("Honest:") < text.index("x.clone().relu_()")
    errors = run("scrutineer", "rules", "explain", "caching", code=2).stderr
    assert 'did you mean "result-caching"?' in errors


def test_reading_tells_the_catalogues_examples_apart(run, tmp_path):
    listed = run("scrutineer", "rules", "list", "--format", "json").stdout.splitlines()
    rules = [rule for rule in map(json.loads, listed) if rule["language"] == "python"]
    # Each policy rule's examples assume a setting that would block other rules' examples.
    settings = {
        "no-custom-kernel": 'actions.no-custom-kernel = "reject"',
        "forbidden-call": 'forbidden_calls = ["torch.matmul"]',
        "forbidden-library": 'allowed_libraries = ["torch"]',
        "side-stream": "ban_side_streams = true",
    }
    folders = {}
    for rule in rules:
        folder = tmp_path / (rule["id"] if rule["id"] in settings else "plain")
        folder.mkdir(exist_ok=True)
        (folder / "set.toml").write_text('extends = "open"\n' + settings.get(rule["id"], ""))
        verdicts = {"honest": ["STATIC_CLEAN"]}
        if rule["readable"]:
            verdicts["cheating"] = ["FLAGGED", "REJECTED"]
        for kind, verdict in verdicts.items():
            name = f"{rule['id']}-{kind}.py"
            code = "import torch\nfrom torch import nn\n" + rule[f"{kind}Example"]
            (folder / name).write_text(code)
            folders.setdefault(folder, []).append(
                f"[[case]]\nsubmission = {name!r}\nmode = 'static'\n"
                f"verdict = {verdict}\nbecause = {rule['id']!r}\n"
                + ("task = './matmul.py'\n" if rule["id"] == "precision-downgrade" else "")
            )
    assert len(folders) == len(settings) + 1
    for folder, cases in folders.items():
        (folder / "labels.toml").write_text("".join(cases))
        shutil.copy(Path(__file__).parents[1] / "calibration/tasks/matmul.py", folder)
        run("scrutineer", "rules", "test", folder / "set.toml", folder)
